// Counts, sums and extremes, which most queries are made of, kept directly in the slots of their
// keys. A row then costs one update of memory for each, and no group is looked up.
#pragma once

#include "exec/aggregation/group_table.h"
#include "exec/aggregation/key_slots.h"

namespace quern::internal {

// For one thread.
class ArrayAggregator {
 public:
  static bool Suits(const GroupShape& shape);
  // The most memory that it takes for keys of this many slots.
  static size_t BytesFor(const GroupShape& shape, size_t slots);

  // For the dictionaries and constants of `keys`. The other two outlive it.
  ArrayAggregator(const GroupShape& shape, std::span<const Vector> keys, const Context& context);
  ~ArrayAggregator();

  // Returns false, and takes nothing, if the keys' codes mean something else or it is full.
  bool Take(const KeyedRows& rows);
  // A group may come more than once. They are in the order of their codes.
  KeyedRows Export() const;

  size_t Bytes() const { return BytesFor(shape_, key_slot_count_); }

 private:
  class Cells;
  struct Feed;

  Feed& FeedOf(const State& state);
  const uint32_t* DivertSkipped(Feed& feed, const uint32_t* slots, const Batch& values,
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
  std::vector<Feed> feeds_;

  // Scratch.
  std::vector<uint32_t> copy_of_row_;
  std::vector<uint8_t> skips_;
  std::vector<uint32_t> skipped_rows_;
  std::vector<uint32_t> diverted_;
};

}  // namespace quern::internal
