// Feeds a TableWriter on all threads with batches that come on one.
#pragma once

#include <condition_variable>
#include <deque>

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
  Reader* MostUrgent();
  // Returns false if there is none to take.
  bool TakeTurn(std::unique_lock<std::mutex>& lock);
  std::vector<Batch> Advance(Reader& reader);

  TableWriter& writer_;
  const Limits limits_;
  const size_t threads_;

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::deque<Waiting> waiting_;  // Until every layout has taken it.
  size_t rows_ = 0;
  size_t bytes_ = 0;
  std::vector<Reader> readers_;  // For each layout.
  std::exception_ptr failure_;

  WorkerPool::BackgroundTask helpers_;  // Last, so that it ends first.
};

}  // namespace quern::internal
