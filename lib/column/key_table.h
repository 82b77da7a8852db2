// Numbers the distinct rows of some columns, in the order that they are first seen.
#pragma once

#include <vector>

#include "column/vector_builder.h"

namespace quern::internal {

// NULL equals NULL. Keys are kept column by column, and each step of a lookup runs over the whole
// batch, so that types are dispatched once and cache misses overlap.
class KeyTable {
 public:
  // Borrowing is quicker, and keeps all the strings of its inputs alive.
  enum class Strings : uint8_t { kCopied, kBorrowed };

  explicit KeyTable(std::span<const Type> types, Strings strings = Strings::kCopied);

  // Sets ids[r] to the number of row r, adding the rows that are new. `hashes` are HashKeys'.
  void Find(std::span<const Vector> keys, const uint64_t* hashes, uint32_t* ids);

  // Gives a new table these rows, which are distinct, numbered as they stand.
  void Fill(std::span<const Vector> keys, std::vector<uint64_t> hashes);

  size_t size() const { return hashes_.size(); }
  // The distinct rows and their hashes, by number.
  std::vector<Vector> Keys() const;
  const std::vector<uint64_t>& hashes() const { return hashes_; }

  void Reserve(size_t keys);
  size_t Bytes() const;

 private:
  static constexpr uint32_t kEmpty = 0xFFFF'FFFF;

  struct Slot {
    uint32_t id = kEmpty;
    uint32_t tag = 0;
  };

  // Callers partition by a hash's top byte, so neither of these uses that byte.
  size_t HomeOf(uint64_t hash) const { return (hash >> 24) & (slots_.size() - 1); }
  static uint32_t TagOf(uint64_t hash) { return static_cast<uint32_t>(hash); }

  uint32_t FindOne(std::span<const Vector> keys, uint32_t row, uint64_t hash);

  Strings strings_;
  std::vector<Slot> slots_;
  std::vector<VectorBuilder> columns_;
  std::vector<uint64_t> hashes_;
  std::vector<uint32_t> added_;    // Scratch: rows that are new,
  std::vector<uint32_t> matched_;  // and rows whose tag was found.
};

// A hash for each row of at least one column.
std::vector<uint64_t> HashKeys(std::span<const Vector> keys);

}  // namespace quern::internal
