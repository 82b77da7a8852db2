// Puts the writer's commits in order, makes them durable, and then visible.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>

#include "base/bytes.h"
#include "catalog/log_writer.h"
#include "column/vector_builder.h"

namespace quern::internal {

// Thread-safe. Commits that arrive while one is being synced share the next sync.
class Journal {
 public:
  enum class Mode {
    kVolatile,  // No manifest and no log.
    kUnsynced,  // The store does not sync, so there is nothing to share.
    kSynced,
  };

  // Recovers what the store holds, or starts a database in it. The caller has its writer's lock.
  Journal(SegmentFiles& files, Mode mode);

  SnapshotPtr Latest();
  // Cheaper between small commits, but it may lack their rows.
  SnapshotPtr LatestDefinitions();

  // `change` edits a copy of the newest snapshot, while no other commit can. When this returns, the
  // result and all that it was based on are durable and visible. When it throws, nothing changed.
  void Commit(absl::FunctionRef<void(Snapshot&)> change);

  // Commits rows for the tail without making a snapshot, which would cost several times as much.
  // Returns false if it takes Commit to do so, as when the table's definition has changed.
  bool TryAppend(const Table& table, std::span<const Batch> rows, int64_t written_until);

  // Writes a manifest, unless the log is empty, and removes the older ones with their logs.
  void Checkpoint();
  // Whether the log is this long, and long enough beside the manifest to be worth a new one.
  bool IsLogLongerThan(uint64_t bytes) const;

  // Nothing while a failure leaves it unknown what a reopening would find.
  std::optional<uint64_t> LastCommit();

 private:
  // Commits that are written as one frame.
  struct Group {
    bool done = false;
    std::exception_ptr failure;
  };

  // What TryAppend has committed since `visible_` was made.
  struct Appended {
    uint64_t table_id = 0;
    uint64_t commits = 0;
    int64_t written_until = kStartOfTime;
    std::vector<VectorBuilder> columns;
  };

  void FlushGroup(std::unique_lock<std::mutex>& lock);
  void AwaitLog(std::unique_lock<std::mutex>& lock);
  void Publish(SnapshotPtr snapshot);
  void FoldAppended();

  const Mode mode_;

  std::mutex mutex_;
  std::condition_variable log_free_;
  bool log_busy_ = false;      // Whoever sets this may use `log_` without the mutex.
  size_t upkeep_waiting_ = 0;  // These go first, or a stream of commits would starve them.
  std::optional<LogWriter> log_;
  SnapshotPtr head_;  // With the commits that are not durable yet; null if there are none.
  std::shared_ptr<Group> group_ = std::make_shared<Group>();
  ByteWriter frame_;  // Of `group_`.

  // Never held while waiting for the store, so readers do not wait for writers.
  std::mutex visible_mutex_;
  SnapshotPtr visible_;
  Appended appended_;
};

}  // namespace quern::internal
