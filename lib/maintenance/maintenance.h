// What keeps a database in shape: sealing, compaction, retention, new manifests and removing files.
#pragma once

#include "maintenance/compactor.h"
#include "maintenance/status.h"
#include "maintenance/table_queue.h"

namespace quern::internal {

// Thread-safe. One background thread compacts, and another does the rest, so sealing never waits
// for a compaction. That one skips a table which a statement has locked. With threads=1, all work
// is done within commits instead. When maintenance falls behind, those who commit are made to help.
class Maintenance {
 public:
  using FailureHook = std::function<void(const MaintenanceFailure&)>;

  // The id of no table, for the work of the database as a whole.
  static constexpr uint64_t kNoTable = 0;

  explicit Maintenance(Storage& storage);
  ~Maintenance();

  TableLocks& locks() { return locks_; }
  // Keeps the table's rows where they are, while a statement changes them.
  Hold LockForRewrite(uint64_t table_id, const Context& context);

  // Back-pressure, before a commit: seals this table's tail if it is far too large, and others if
  // all of them together are. Throws if that fails.
  void BeforeAppend(uint64_t table_id, const Context& context);
  // One or the other follows a commit, for each of its tables. They do not throw.
  void AfterAppend(uint64_t table_id, size_t rows, size_t bytes);
  void AfterChange(uint64_t table_id);
  // Removes the files that nobody needs, often enough that doing so costs little for each call.
  void NoteDeadFiles();

  void Checkpoint(const Context& context);
  // These two are for one table, or for kAllTables.
  void Compact(uint64_t table_id, const Context& context);
  // Removes the dead values from every file (maintenance/purge.h). In a folder, it waits until
  // nobody reads the old files. On an object store, those go after the grace period.
  void Purge(uint64_t table_id, const Context& context);
  // Stops the threads, and leaves the log empty.
  void Finish();

  std::vector<MaintenanceStatus> Report();
  // The hook runs with no lock held, at most once a minute for each table and kind of work.
  void OnFailure(FailureHook hook);

 private:
  using Clock = std::chrono::steady_clock;

  struct Failures {
    MaintenanceFailure last;
    std::map<std::string_view, Clock::time_point> quiet_until;  // By kind of work.
  };

  void Stop();
  void PrepareSnapshot();
  void Inspect(uint64_t table_id, bool segments_changed);
  // The work of the two threads.
  void Round(std::set<uint64_t> table_ids);
  void CompactOnceEach(const std::set<uint64_t>& table_ids);

  // What `work` throws is recorded as a failure, and a later round tries again.
  void Attempt(uint64_t table_id, std::string_view kind, absl::FunctionRef<void()> work) noexcept;
  void RecordFailure(uint64_t table_id, std::string_view kind, const std::exception& failure);

  std::shared_ptr<const Table> Current(uint64_t table_id) const;
  std::vector<uint64_t> TableIds(uint64_t wanted) const;
  // Applies retention, and leaves no tail and no dirty group.
  void Settle(uint64_t table_id, const Context& context);
  bool IsTailOver(const Table* table, double fullness) const;
  // Counts the tails against the memory limit, and returns whether they take too much of it.
  bool MeasureTails(uint64_t table_id);
  void Seal(uint64_t table_id, double fullness, bool may_wait, const Context& context);
  // Calls `seal` for the largest tails, until they have half of the bytes of all.
  void ForLargestTails(absl::FunctionRef<void(uint64_t table_id)> seal);
  void RefreshDirtyGroups(uint64_t table_id, bool may_wait, const Context& context);
  // Purge, without its check of named snapshots and its wait.
  void RemoveDeadValues(uint64_t table_id, const Context& context);
  bool IsPurgeDue() const;
  void PurgeIfDue(const Context& context);
  void SealSnapshots(const Context& context);
  void SaveClock();
  void ApplyDueRetention(uint64_t table_id);

  Storage& storage_;
  TableLocks locks_;
  Compactor compactor_;
  std::atomic<bool> stopping_ = false;
  Context background_;

  // Since the last Inspect.
  std::atomic<size_t> appended_rows_ = 0;
  std::atomic<size_t> appended_bytes_ = 0;
  std::atomic<size_t> notes_of_dead_files_ = 0;
  std::atomic<bool> is_behind_ = false;  // Whether BeforeAppend may have work.
  // Whether it does anything unasked. On an object store, that is left to processes which commit.
  std::atomic<bool> is_active_;
  std::atomic<Clock::time_point> next_tick_;
  std::atomic<Clock::time_point> next_purge_;  // No earlier, so that one that fails can rest.

  Mutex mutex_;
  std::set<uint64_t> overfull_ ABSL_GUARDED_BY(mutex_);            // Ids of tables.
  std::map<uint64_t, Failures> failures_ ABSL_GUARDED_BY(mutex_);  // By table.
  FailureHook hook_ ABSL_GUARDED_BY(mutex_);

  Mutex preparing_mutex_;
  std::unique_ptr<WorkerPool::BackgroundTask> preparing_ ABSL_GUARDED_BY(preparing_mutex_);
  TableQueue to_compact_;
  TableQueue to_inspect_;
};

}  // namespace quern::internal
