// What an engine shares with its transactions and its upkeep.
#pragma once

#include <sys/types.h>

#include "base/worker_pool.h"
#include "catalog/journal.h"
#include "write/engine.h"
#include "write/segment_writer.h"
#include "write/upkeep.h"

namespace quern::internal {

struct EngineParts {
  // Without `is_durable` the store holds only segments.
  EngineParts(std::shared_ptr<Store> store, EngineOptions options, bool is_durable);

  bool InForkedChild() const;
  void CheckUsable() const;
  void CheckWritable() const;
  int64_t Now() const;
  SnapshotPtr Latest();
  // Where, and within what sizes, one load or seal writes its segments.
  SegmentTarget Target();

  const EngineOptions options;
  const bool is_durable;
  const pid_t process;
  std::atomic<bool> closed = false;

  const std::shared_ptr<Store> store;
  MemoryBudget memory;
  BlockCache cache;
  WorkerPool pool;
  const Context context;
  SegmentFiles files;

  // A reader has these,
  std::mutex follower_mutex;
  std::optional<Follower> follower;
  // and a writer these.
  Hold writer_lock;
  std::optional<Journal> journal;
  std::atomic<uint64_t> next_id = 0;  // A rollback leaves a gap.
  std::optional<Upkeep> upkeep;
};

}  // namespace quern::internal
