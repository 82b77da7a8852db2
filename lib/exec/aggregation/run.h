// Rows put aside in the order of their hashes' top byte. All rows of a group have the same one, so
// each of these partitions can be aggregated alone, in a table that fits the processor's cache.
#pragma once

#include <array>

#include "base/slab_allocator.h"
#include "exec/aggregation/group_table.h"
#include "exec/spill.h"

namespace quern::internal {

class GroupRun {
 public:
  static constexpr size_t kPartitions = 256;

  // The parts are all exported or all not. Their order is kept within each partition. `hashes` are
  // HashKeys', for all of their rows. `slabs` outlives the run; without it the rows are on the
  // heap.
  GroupRun(std::span<const KeyedRows> parts, std::span<const uint64_t> hashes,
           SlabAllocator* slabs);

  size_t rows() const { return starts_.back(); }
  // Memory held.
  size_t Bytes() const { return bytes_; }

  // Moves the rows to `file`, which outlives the run.
  void Spill(SpillFile& file);

  // Adds the partitions [from, to) to a table. Thread-safe.
  void AddTo(GroupTable& table, size_t from, size_t to) const;

  // Starts to bring those into the processor's cache. They are too short for it to see them coming.
  void Prefetch(size_t from, size_t to) const;

 private:
  void AddBatch(GroupTable& table, Batch batch) const;

  const size_t key_count_;
  const bool exported_;
  bool has_hashes_ = false;  // As a last column, where keys are costly to hash again.
  std::array<uint32_t, kPartitions + 1> starts_{};
  Batch rows_;
  size_t bytes_ = 0;

  const SpillFile* file_ = nullptr;
  std::vector<SpilledBatch> spilled_;
};

}  // namespace quern::internal
