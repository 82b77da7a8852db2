// Puts the writer's commits in order, makes them durable, and then visible.
#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>

#include "base/bytes.h"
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
    // As logged. One copy now costs less than a pass over the columns, and reading many is quick.
    std::string changes;
    size_t bytes = 0;  // Of `changes`. Any more are of a commit that is under way, or has failed.
  };

  // Nothing while a failure leaves it unknown what a reopening would find.
  std::optional<uint64_t> LastCommit();
  void FlushGroup(std::unique_lock<std::mutex>& lock);
  void AwaitLog(std::unique_lock<std::mutex>& lock);
  void Publish(SnapshotPtr snapshot);
  static SnapshotPtr Fold(const Snapshot& before, const Appended& appended);

  SegmentFiles& files_;
  const Mode mode_;

  std::mutex mutex_;
  std::condition_variable log_free_;
  bool log_busy_ = false;      // Whoever sets this may use `log_` without the mutex.
  size_t upkeep_waiting_ = 0;  // These go first, or a stream of commits would starve them.
  std::optional<LogWriter> log_;
  SnapshotPtr head_;  // With the commits that are not durable yet; null if there are none.
  std::shared_ptr<Group> group_;  // Null until a commit joins it.
  ByteWriter frame_;              // Of `group_`.

  // Held while `appended_` is made into a snapshot, which TryAppend need not wait for.
  std::mutex fold_mutex_;
  // Never held while waiting for the store, so readers do not wait for writers.
  std::mutex visible_mutex_;
  SnapshotPtr visible_;
  Appended appended_;
};

}  // namespace quern::internal
