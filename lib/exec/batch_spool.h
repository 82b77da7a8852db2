// Rows that are put aside to be read later: in memory up to a limit, and beyond that on disk.
#pragma once

#include <functional>
#include <variant>

#include "base/mutex.h"
#include "exec/spill.h"

namespace quern::internal {

// Thread-safe.
class BatchSpool {
 public:
  BatchSpool(MemoryBudget* budget, size_t most_bytes) : most_bytes_(most_bytes), memory_(budget) {}

  // Ignores a batch without rows.
  void Add(Batch batch);

  uint64_t rows() const;
  // The size of the rows as flat batches, wherever they are.
  uint64_t bytes() const;

  // Hands the rows over, ordered by their pieces. The source takes over their memory too.
  SourcePtr Finish() { return FinishForRereading()(); }
  // The same, as a function that makes a source of them each time that it is called.
  std::function<SourcePtr()> FinishForRereading();

 private:
  struct Entry {
    uint64_t piece;
    std::variant<Batch, SpilledBatch> batch;
  };

  const size_t most_bytes_;
  const std::shared_ptr<SpillFile> file_ = std::make_shared<SpillFile>();
  mutable Mutex mutex_;
  Reservation memory_ ABSL_GUARDED_BY(mutex_);
  std::vector<Entry> entries_ ABSL_GUARDED_BY(mutex_);
  uint64_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace quern::internal
