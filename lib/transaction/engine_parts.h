// What an engine shares with its transactions and its upkeep.
#pragma once

#include "base/process_mark.h"
#include "base/query_priority.h"
#include "base/worker_pool.h"
#include "catalog/clock_guard.h"
#include "ingest/segment_writer.h"
#include "log/commit_log.h"
#include "log/follower.h"
#include "transaction/engine.h"
#include "transaction/upkeep.h"

namespace quern::internal {

struct EngineParts {
  // Without `is_durable` the store holds only segments.
  EngineParts(std::shared_ptr<Store> store, EngineOptions options, bool is_durable);

  bool InForkedChild() const { return process.IsInherited(); }
  void CheckUsable() const;
  void CheckWritable() const;
  // For now(). Whatever could destroy rows goes by ReadClock instead.
  int64_t Now() const;
  ClockReading ReadClock();
  // Gives the snapshot what the next run needs to know of the clock. Returns whether it lacked it.
  bool RecordClock(Snapshot& snapshot);
  // In a bucket, this is the newest that the last commit or CatchUp has shown.
  SnapshotPtr Latest();
  void CatchUp(std::chrono::microseconds staleness = {});
  // For a table or a rollup.
  uint64_t NewId();
  // Where, and within what sizes, one load or seal writes its segments.
  SegmentTarget Target();

  const EngineOptions options;
  const bool is_durable;
  const ProcessMark process;
  std::atomic<bool> closed = false;
  std::atomic<int64_t> latest_host_time = kStartOfTime;

  const std::shared_ptr<Store> store;
  MemoryBudget memory;
  BlockCache cache;
  SlabAllocator scratch;
  WorkerPool pool;
  QueryPriority query_priority;
  const Context context;
  SegmentFiles files;

  // A reader of a folder has these,
  std::mutex follower_mutex;
  std::optional<Follower> follower;
  // and a writer these. A reader of a bucket has only `journal`.
  Hold writer_lock;
  std::unique_ptr<CommitLog> journal;
  std::atomic<uint64_t> next_id = 0;      // A rollback leaves a gap.
  std::optional<ClockGuard> clock_guard;  // Unless the host or a bucket tells the time.
  std::optional<Upkeep> upkeep;
};

}  // namespace quern::internal
