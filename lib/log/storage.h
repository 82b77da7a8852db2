// The resources of an open database, which transactions and maintenance share.
#pragma once

#include <atomic>
#include <functional>

#include "base/mutex.h"
#include "base/process_mark.h"
#include "base/query_priority.h"
#include "base/worker_pool.h"
#include "catalog/clock_guard.h"
#include "log/commit_log.h"
#include "log/follower.h"
#include "store/s3/options.h"

namespace quern::internal {

// The sizes at which rows and logs move on to their next form. Tests make these small.
struct WriteSizes {
  size_t seal_rows = size_t{1} << 17;  // A tail of this many is sealed.
  size_t load_rows = size_t{1} << 18;  // A write of this many bypasses the log and the tail.
  size_t segment_rows =
      size_t{1} << 20;  // Of a new segment. Compacted ones have four times as many.
  uint64_t log_bytes = uint64_t{1} << 26;  // A log this long gives way to a new manifest.
};

struct EngineOptions {
  size_t threads = 1;
  size_t memory_limit = size_t{1} << 30;
  bool read_only = false;
  bool sync = true;
  InstructionSet instruction_set = BestInstructionSet();
  std::function<int64_t()> clock;  // Microseconds since 1970; the system's if empty.
  std::shared_ptr<const SystemClock> system_clock = MakeSystemClock();
  WriteSizes sizes;
  ObjectStoreOptions object_store;
  // If set, its memory comes from this budget too, and so do the files of ":memory:".
  MemoryBudget* parent_memory = nullptr;
};

// Thread-safe.
struct Storage {
  // Without `is_durable` the store holds only segments.
  Storage(std::shared_ptr<Store> store, EngineOptions options, bool is_durable);

  bool InForkedChild() const { return process.IsInherited(); }
  void CheckUsable() const;
  void CheckWritable() const;

  // For now(). Whatever could destroy rows goes by ReadClock instead.
  int64_t Now() const;
  ClockReading ReadClock();
  // Gives the snapshot what the next run needs to know of the clock. Returns whether it lacked
  // that.
  bool RecordClock(Snapshot& snapshot);

  // On an object store, this is the newest that the last commit or CatchUp has shown.
  SnapshotPtr Latest();
  void CatchUp(std::chrono::microseconds staleness = {});
  // Drops the local copies of an object store's segments that the latest snapshot lacks.
  void DropDeadCopies();
  // For a table or a rollup.
  uint64_t NewId();
  // Where, and within what sizes, one load or seal writes its segments.
  SegmentTarget Target();
  // Counts the tails against the memory limit. Returns false if the budget is short of them.
  bool CountTails(const Snapshot& latest);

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
  Mutex tail_mutex;
  Reservation tail_memory ABSL_GUARDED_BY(tail_mutex){&memory};

  // A folder that is open read_only has a follower, and every other database a log.
  Mutex follower_mutex;
  std::optional<Follower> follower ABSL_GUARDED_BY(follower_mutex);
  Hold writer_lock;
  std::unique_ptr<CommitLog> log;
  std::atomic<std::chrono::steady_clock::time_point> copies_due;  // For DropDeadCopies.
  std::atomic<uint64_t> next_id = 0;                              // A rollback leaves a gap.
  std::optional<ClockGuard> clock_guard;  // Unless the host or an object store tells the time.
};

}  // namespace quern::internal
