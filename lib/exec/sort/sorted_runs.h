// The part of a sort that is on disk.
#pragma once

#include "base/mutex.h"
#include "exec/sort/sort.h"
#include "exec/spill.h"

namespace quern::internal {

class SortedRuns {
 public:
  SortedRuns(std::span<const SortKey> keys, const Context& context)
      : keys_(keys), context_(context) {}

  // Sorts and writes the next batches of one cursor. Thread-safe.
  void Add(std::vector<Batch> batches);
  bool empty() const { return runs_.empty(); }

  // All rows in order. The source needs nothing more of this object.
  SourcePtr Merge();

 private:
  using Run = std::vector<SpilledBatch>;

  const std::span<const SortKey> keys_;
  const Context& context_;
  Mutex mutex_;  // Guards the members below while Add may run.
  std::shared_ptr<SpillFile> file_;
  std::vector<Run> runs_;
  size_t columns_ = 0;  // Without the piece.
};

}  // namespace quern::internal
