// The log of a folder. It puts the one writer's commits in order, makes them durable, and then
// visible.
#pragma once

#include <exception>

#include "base/bytes.h"
#include "base/mutex.h"
#include "log/commit_log.h"
#include "log/log_writer.h"

namespace quern::internal {

// Thread-safe. Commits that arrive while one is being synced share the next sync.
class FolderLog final : public CommitLog {
 public:
  enum class Mode {
    kVolatile,  // No manifest and no log.
    kUnsynced,  // The store does not sync, so there is nothing to share.
    kSynced,
  };

  // Recovers what the store holds, or starts a database in it. The caller has its writer's lock.
  FolderLog(SegmentFiles& files, Mode mode);

  SnapshotPtr Latest() override;
  SnapshotPtr LatestDefinitions() override;
  void Commit(absl::FunctionRef<void(Snapshot&)> change) override;
  std::optional<size_t> TryAppend(const Table& table, std::span<const Batch> rows,
                                  std::span<const TimeSpan> times) override;
  // It also removes the older manifests, with their logs.
  void Checkpoint() override;
  bool IsLogLongerThan(uint64_t bytes) const override;
  void RemoveDeadFiles() override;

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
    size_t rows = 0;
    // The commits as they were logged. Copying these bytes is cheaper than adding each commit to
    // the tail, and Fold reads many at once.
    std::string changes;
    size_t bytes = 0;  // The committed part of `changes`. The rest is under way, or has failed.
  };

  // Nothing while a failure leaves it unknown what a reopening would find.
  std::optional<uint64_t> LastCommit();
  void FlushGroup() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AwaitLog() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Publish(SnapshotPtr snapshot);
  // `before`, with the appended rows in its table's tail.
  static SnapshotPtr Fold(const Snapshot& before, const Appended& appended);

  SegmentFiles& files_;
  const Mode mode_;

  Mutex mutex_;
  CondVar log_free_;
  // Whoever sets this may use `log_` without the mutex.
  bool log_busy_ ABSL_GUARDED_BY(mutex_) = false;
  // Threads in AwaitLog. They go first, or commits would starve them.
  size_t maintenance_waiting_ ABSL_GUARDED_BY(mutex_) = 0;
  std::optional<LogWriter> log_;
  // With the commits that are not durable yet; null if there are none.
  SnapshotPtr head_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<Group> group_ ABSL_GUARDED_BY(mutex_);  // Null until a commit joins it.
  ByteWriter frame_ ABSL_GUARDED_BY(mutex_);              // Of `group_`.

  // Held while `appended_` is made into a snapshot, which TryAppend need not wait for.
  Mutex fold_mutex_;
  // Never held while waiting for the store, so readers do not wait for writers.
  Mutex visible_mutex_;
  SnapshotPtr visible_ ABSL_GUARDED_BY(visible_mutex_);
  Appended appended_ ABSL_GUARDED_BY(visible_mutex_);
};

}  // namespace quern::internal
