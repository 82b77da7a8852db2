// One column of a segment that is being built: its values, held compactly, and then their codes.
#pragma once

#include <memory>
#include <vector>

#include "base/mutex.h"
#include "segment/footer.h"
#include "segment/string_interner.h"

namespace quern::internal {

// Unsigned numbers in as few bytes as the greatest needs.
class PackedNumbers {
 public:
  PackedNumbers() = default;
  PackedNumbers(size_t count, uint64_t greatest);

  // Calls `visit` with a pointer of the numbers' own type.
  template <typename Visit>
  void With(Visit visit) const;

  // Moves number i to places[i].
  void Scatter(Rows places);

  size_t width() const { return width_; }
  const void* data() const { return data_.get(); }

 private:
  size_t width_ = 0;
  std::unique_ptr<char[]> data_;
};

struct CodedColumn {
  Coding coding;
  Vector dictionary;  // Without the NULL.
  PackedNumbers codes;
};

class ColumnBuffer {
 public:
  ColumnBuffer(Type type, InstructionSet set)
      : type_(type), instruction_set_(set), interner_(set) {}

  // Thread-safe. Each call has its own `chunk` number. Returns the memory that it took.
  size_t Append(size_t chunk, const Vector& values);

  // The sum of what Append has returned. Call it after the last Append.
  size_t bytes() const { return bytes_; }

  // The rows of the chunks, in this order, and then each moved to its place if `places` are given.
  // Strings of the dictionary live as long as the buffer.
  CodedColumn Finish(std::span<const uint32_t> chunk_order, size_t rows, Rows places = {});
  // The same for a column that rows are sorted by, whose codes must order as its values do.
  CodedColumn FinishSortKey(std::span<const uint32_t> chunk_order, size_t rows);

 private:
  // Each row's number is base + offset: an integer, a double's OrderedBits, a string's id, or the
  // low half of an Int128.
  struct Chunk {
    size_t rows = 0;
    int64_t base = 0;
    int64_t greatest = 0;
    PackedNumbers offsets;
    std::vector<int64_t> high_halves;  // Only if some Int128 does not fit 64 bits.
    std::vector<uint8_t> nulls;        // Only if there are any.
    bool has_values = false;
  };

  template <typename Number>
  void Pack(const Number* numbers, Chunk& chunk) const;
  size_t AppendStrings(const Vector& values, Chunk& chunk);

  template <typename Visit>
  static bool ForEachNumber(const Chunk& chunk, Visit visit);
  template <typename Test>
  bool AllPass(const Chunk& chunk, Test test) const;
  template <typename CodeOf>
  PackedNumbers Encode(uint64_t null_code, CodeOf code_of);
  template <typename SortIds>
  CodedColumn CodeIds(const Vector& values, SortIds sort_ids);
  CodedColumn CodeStrings();
  CodedColumn CodeByDictionary();
  template <typename NumberOf>
  std::optional<CodedColumn> CodeByOffset(Coding coding, NumberOf number_of);
  std::optional<uint8_t> DecimalExponent() const;
  bool HasFewValues() const;

  const Type type_;
  const InstructionSet instruction_set_;
  // Append holds this for the members below. Everything else runs after the last Append, without
  // it.
  Mutex mutex_;
  std::vector<Chunk> chunks_;
  StringInterner interner_;
  // The ids of the entries of the last dictionary seen.
  std::shared_ptr<const Vector> known_dictionary_;
  std::vector<uint32_t> known_ids_;
  size_t bytes_ = 0;
  size_t rows_ = 0;
  Rows places_;
  bool is_sort_key_ = false;
};

template <typename Visit>
void PackedNumbers::With(Visit visit) const {
  if (width_ == 1) return visit(reinterpret_cast<uint8_t*>(data_.get()));
  if (width_ == 2) return visit(reinterpret_cast<uint16_t*>(data_.get()));
  if (width_ == 4) return visit(reinterpret_cast<uint32_t*>(data_.get()));
  visit(reinterpret_cast<uint64_t*>(data_.get()));
}

}  // namespace quern::internal
