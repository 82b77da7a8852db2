// Aggregates in arrays that have a slot for each combination of the keys' dictionary codes, so that
// no group is looked up. Counts, sums and extremes then cost one update of memory for each row.
#pragma once

#include "exec/aggregation/group_table.h"
#include "exec/aggregation/key_slots.h"
#include "exec/aggregation/slot_cells.h"

namespace quern::internal {

// For one thread.
class ArrayAggregator {
 public:
  // Other states than counts, sums and extremes gain only where the array spares hashing the
  // entries of a large dictionary.
  static bool Suits(const GroupShape& shape, std::span<const Vector> keys);
  // Roughly the memory that it starts with, for keys of this many slots.
  static size_t BytesFor(const GroupShape& shape, size_t slots);

  // For the dictionaries and constants of `keys`. The other two arguments outlive it.
  ArrayAggregator(const GroupShape& shape, std::span<const Vector> keys, const Context& context);

  // Returns false, and takes nothing, if the keys' codes mean something else or it is full.
  bool Consume(const KeyedRows& rows);

  // A group may come more than once. They are in the order of their codes.
  KeyedRows Export();
  size_t Bytes() const;

 private:
  // The counts, sums and extremes that have one argument and one filter, and so skip the same rows.
  struct Input {
    ExprPtr argument;
    ExprPtr filter;
    std::vector<uint32_t> skipped;  // By slot. Empty until a row is skipped.
    std::vector<size_t> counts;     // Positions among the shape's states.
    std::vector<std::pair<size_t, SlotCells>> cells;
  };

  Input& InputOf(const State& state);
  // Also sets `run_ends_`, which is empty unless the slots come in long runs.
  const uint32_t* SlotsOf(const KeyedRows& rows);
  void CountRows(const uint32_t* slots, size_t rows);
  const uint32_t* DivertSkipped(Input& input, const uint32_t* slots, const Batch& values,
                                const Vector& argument);

  const GroupShape& shape_;
  const Context& context_;
  const simd::Kernels& kernels_;
  KeySlots key_slots_;
  const size_t key_slot_count_;
  const uint32_t copies_;
  const size_t slot_count_;
  size_t rows_taken_ = 0;
  std::vector<uint32_t> rows_;  // By slot.
  std::vector<Input> inputs_;
  std::vector<std::pair<size_t, StateColumn>> other_states_;  // With their positions in the shape.

  // Members, so that their capacity is reused between batches.
  std::vector<uint32_t> copy_of_row_;
  std::vector<uint32_t> slots_;
  std::vector<uint32_t> run_ends_;
  std::vector<uint8_t> skips_;
  std::vector<uint32_t> skipped_rows_;
  std::vector<uint32_t> diverted_;
};

}  // namespace quern::internal
