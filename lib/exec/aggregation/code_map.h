// Remembers the group of each combination of dictionary codes, so that only keys that are new need
// be looked up by value.
#pragma once

#include <absl/functional/function_ref.h>

#include "column/word_table.h"
#include "exec/aggregation/key_slots.h"
#include "function/aggregate.h"

namespace quern::internal {

// For one thread. It holds for as long as the keys have the same dictionaries and constants.
class CodeMap {
 public:
  using AddKeys = absl::FunctionRef<void(Rows rows, uint32_t* ids)>;

  explicit CodeMap(InstructionSet instruction_set)
      : instruction_set_(instruction_set),
        kernels_(simd::KernelsFor(instruction_set)),
        key_slots_(kernels_) {}

  // Makes the map hold for these keys, not all constant, unless that would not pay. `rows_seen` is
  // how many rows the map's owner has had.
  bool Adopt(std::span<const Vector> keys, size_t rows_seen);

  // Sets the group of each row. `add` is given one row for each key that is new to the map, and
  // sets their groups.
  void Find(std::span<const Vector> keys, uint32_t* ids, AddKeys add);

  size_t Bytes() const {
    return (ids_.size() + filled_.capacity() + sparse_ids_.capacity()) * sizeof(uint32_t) +
           (sparse_ ? sparse_->Bytes() : 0);
  }

 private:
  static constexpr uint32_t kUnknown = 0xFFFF'FFFF;

  void FindInArray(std::span<const Vector> keys, uint32_t* ids, AddKeys add);
  // Gives a group to each slot of these rows that has none. `rows` is overwritten.
  void AddSlots(const uint32_t* slots, std::span<uint32_t> rows, AddKeys add);
  void FindSparse(std::span<const Vector> keys, uint32_t* ids, AddKeys add);

  const InstructionSet instruction_set_;
  const simd::Kernels& kernels_;
  KeySlots key_slots_;
  std::vector<uint32_t> ids_;     // By slot.
  std::vector<uint32_t> filled_;  // The slots that are known.

  // Used instead where the slots are too many for an array.
  std::optional<WordTable> sparse_;
  std::vector<uint32_t> sparse_ids_;

  // Members, so that their capacity is reused between batches.
  std::vector<uint32_t> new_rows_;
  std::vector<uint32_t> new_ids_;
  std::vector<uint64_t> words_;
  std::vector<uint32_t> run_ends_;
};

}  // namespace quern::internal
