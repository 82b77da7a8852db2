// Feeds a TableWriter on all threads with batches that come on one.
#pragma once

#include <deque>

#include "base/mutex.h"
#include "base/worker_pool.h"
#include "ingest/table_writer.h"

namespace quern::internal {

// About what a vector costs beside its values, which matters in batches of a few rows.
inline constexpr size_t kVectorOverheadBytes = 256;

// Each layout works through the queue at its own pace, a rollup several batches at a turn so that
// its groups stay in one processor's cache. Pool threads take turns while the owner gathers more,
// and the owner takes one when the queue is full. Nobody waits while there is a turn to take.
class LoadQueue {
 public:
  struct Limits {
    size_t rows;
    size_t bytes;
  };

  // `writer` outlives it, and gets no other call until Drain has returned.
  LoadQueue(TableWriter& writer, Limits limits, WorkerPool& pool, int priority);

  // These two are for the owner, and throw what any turn has thrown.
  void Push(Batch batch, const Context& context);
  void Drain(const Context& context);

 private:
  struct Waiting {
    Batch batch;
    size_t bytes;
  };
  struct Reader {
    size_t next = 0;  // In `waiting_`.
    size_t running = 0;
    std::vector<size_t> free_lanes;
  };

  static std::vector<Reader> ReadersFor(const TableWriter& writer);
  void WorkUntil(absl::FunctionRef<bool()> is_done, const Context& context);
  Reader* MostUrgent() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns false if no layout has a turn to take.
  bool TakeTurn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Batch> Advance(Reader& reader) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  TableWriter& writer_;
  const Limits limits_;
  const size_t threads_;

  Mutex mutex_;
  CondVar turn_ended_;
  std::deque<Waiting> waiting_ ABSL_GUARDED_BY(mutex_);  // Until every layout has taken it.
  size_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  std::vector<Reader> readers_ ABSL_GUARDED_BY(mutex_);  // For each layout.
  std::exception_ptr failure_ ABSL_GUARDED_BY(mutex_);

  WorkerPool::BackgroundTask
      helpers_;  // Last, so that its threads stop before the rest is destroyed.
};

}  // namespace quern::internal
