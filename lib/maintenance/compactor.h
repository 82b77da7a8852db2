// Chooses compactions, runs them and commits them.
#pragma once

#include <chrono>
#include <map>

#include "log/storage.h"
#include "maintenance/compaction.h"
#include "maintenance/table_locks.h"

namespace quern::internal {

// Thread-safe. A compaction works on a snapshot and holds up no write. If a DELETE changes its
// segments meanwhile, it starts again. Only on its third try does it keep such statements waiting.
class Compactor {
 public:
  enum class Reason {
    kRoutine,  // Segments of like size, with dead rows, or with series to fold.
    kBacklog,  // Segments of like size that have piled up.
    kReclaim,  // Segments with dead rows.
  };

  Compactor(Storage& storage, TableLocks& locks) : storage_(storage), locks_(locks) {}

  // How many segments the next compaction of each layout would take.
  size_t SegmentsDue(const Table& table, Reason reason);
  // Runs one compaction, and returns false if there is none to run. Without `may_wait`, there is
  // none while other work has the table locked.
  bool RunOne(uint64_t table_id, Reason reason, bool may_wait, const Context& context);
  // For COMPACT.
  void CompactFully(uint64_t table_id, const Context& context);
  // Rewrites each segment that has dead values.
  void Purge(uint64_t table_id, const Context& context);

 private:
  using Clock = std::chrono::steady_clock;

  struct Job {
    uint64_t table_id = 0;
    uint64_t layout = 0;
    SegmentGroup group;
    TimeCuts cuts;
    Regrouping regrouping = Regrouping::kOverlaps;
    bool may_wait = true;
    std::optional<TimeSpan> to_fold;
  };

  // Its group is empty if no series is due to be folded.
  Job FoldJob(const Table& table, uint64_t layout, const FileNames& excluded);
  std::vector<Job> DueJobs(const Table& table, Reason reason) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CompactKeyIndex(uint64_t table_id, const Context& context);
  void CompactLayout(uint64_t table_id, uint64_t layout, const Context& context);
  // These two return false if they lose to other commits.
  bool Run(const Job& job, const Context& context);
  bool TryOnce(const Job& job, bool is_exclusive, const Context& context);
  void Exclude(std::span<const LiveSegment> segments, Clock::time_point until)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Storage& storage_;
  TableLocks& locks_;
  Mutex mutex_;
  // By file: those that are being compacted, and those for which that failed or gained nothing.
  std::map<std::string, Clock::time_point> excluded_until_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
