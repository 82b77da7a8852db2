// Commits to an object store, which any number of processes may do at once.
#pragma once

#include "base/mutex.h"
#include "log/commit_log.h"
#include "log/object_follower.h"

namespace quern::internal {

// A commit is a conditional put of the next number. Whoever loses that race reads the winner's
// commit and validates its own again. Changes that arrive meanwhile share the next put.
class ObjectLog final : public CommitLog {
 public:
  // Starts a database if `may_create` and the store is empty.
  ObjectLog(ObjectStore& store, SegmentFiles& files, std::chrono::seconds grace_period,
            bool may_create);

  SnapshotPtr Latest() override;
  void CatchUp(std::chrono::microseconds staleness) override;
  void Commit(absl::FunctionRef<void(Snapshot&)> change) override;
  void Checkpoint() override;
  bool IsLogLongerThan(uint64_t bytes) const override;
  void RemoveDeadFiles() override;

 private:
  using Head = ObjectFollower::Head;

  struct Waiting {
    absl::FunctionRef<void(Snapshot&)> change;
    std::exception_ptr failure;
    bool done = false;
  };

  // With no changes, it commits only to move the fence.
  void CommitGroup(std::span<Waiting* const> group) ABSL_EXCLUSIVE_LOCKS_REQUIRED(commit_mutex_);
  ObjectLogState Changed(const Head& base, std::span<Waiting* const> group) const;
  // Returns null if the commit was made, and otherwise the newer state that won the race.
  ObjectFollower::HeadPtr TryToPut(const Head& base, ObjectLogState next);

  ObjectStore& store_;
  SegmentFiles& files_;
  const std::chrono::seconds grace_period_;
  ObjectFollower follower_;

  Mutex waiting_mutex_;
  std::vector<Waiting*> waiting_ ABSL_GUARDED_BY(waiting_mutex_);
  Mutex commit_mutex_;

  Mutex sweep_mutex_;
  std::chrono::steady_clock::time_point next_sweep_ ABSL_GUARDED_BY(sweep_mutex_);
};

}  // namespace quern::internal
