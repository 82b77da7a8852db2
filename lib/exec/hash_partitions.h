// Rows in the order of their hashes' top byte. Rows with equal keys have the same one, so each of
// these partitions can be aggregated or windowed alone, within the processor's cache.
#pragma once

#include <absl/functional/function_ref.h>

#include <array>

#include "base/slab_allocator.h"
#include "exec/spill.h"

namespace quern::internal {

class HashPartitions {
 public:
  static constexpr size_t kCount = 256;

  // `hashes` are for all rows of the parts, whose order is kept within each partition. With
  // `keeps_hashes`, they become one more column. `slabs` outlives the result; without it the rows
  // are on the heap.
  HashPartitions(std::span<const Batch> parts, std::span<const uint64_t> hashes, bool keeps_hashes,
                 SlabAllocator* slabs);

  size_t rows() const { return starts_.back(); }
  // Memory held.
  size_t Bytes() const { return bytes_; }

  // Moves the rows to `file`, which outlives them.
  void Spill(SpillFile& file);

  // Gives `visit` the rows of the partitions [from, to), a batch at a time. Thread-safe.
  void Read(size_t from, size_t to, absl::FunctionRef<void(Batch)> visit) const;
  // Starts to bring those rows into the processor's cache. They are too few for the hardware to
  // see them coming.
  void Prefetch(size_t from, size_t to) const;

 private:
  std::array<uint32_t, kCount + 1> starts_{};
  Batch rows_;
  size_t bytes_ = 0;
  const SpillFile* file_ = nullptr;
  std::vector<SpilledBatch> spilled_;
};

}  // namespace quern::internal
