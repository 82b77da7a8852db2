#include "maintenance/compactor.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/commit.h"
#include "ingest/table_writer.h"
#include "maintenance/purge.h"

namespace quern::internal {
namespace {

constexpr std::chrono::minutes kRestAfterFailure{1};

// The segment whose file the error names, so that the others can be compacted without it. All of
// them if it names none.
std::span<const LiveSegment> ToBlame(const SegmentGroup& group, const Error& error) {
  const auto named = std::ranges::find_if(group, [&](const LiveSegment& live) {
    return std::string_view(error.what()).find(live.segment->info().file) != std::string_view::npos;
  });
  return named == group.end() ? group : std::span(named, 1);
}

// Those of the segments that the layout still has, with the rows that it has deleted since.
SegmentGroup AsTheyAreNow(const SegmentGroup& group, const Layout& layout) {
  std::unordered_set<const Segment*> wanted;
  for (const LiveSegment& live : group) wanted.insert(live.segment.get());
  SegmentGroup current;
  for (const LiveSegment& live : *layout.segments) {
    if (wanted.contains(live.segment.get())) current.push_back(live);
  }
  return current;
}

}  // namespace

std::vector<Compactor::Job> Compactor::DueJobs(const Table& table, Reason reason) {
  std::erase_if(excluded_until_,
                [now = Clock::now()](const auto& entry) { return entry.second <= now; });
  FileNames excluded;
  for (const auto& [file, until] : excluded_until_) excluded.insert(file);
  std::vector<Job> jobs;
  for (const uint64_t layout : LayoutIds(table)) {
    const CompactionPlanner planner(table, layout, storage_.options.sizes.segment_rows);
    SegmentGroup group;
    if (reason != Reason::kReclaim) {
      group = planner.SameTier(kCompactionFanIn * (reason == Reason::kBacklog ? 4 : 1), excluded);
    }
    if (reason != Reason::kBacklog && group.empty()) group = planner.WithDeadRows(excluded);
    Job job = reason == Reason::kRoutine && group.empty() ? FoldJob(table, layout, excluded)
                                                          : Job{table.id, layout, std::move(group)};
    if (job.group.empty()) continue;
    // The key index goes first, since each of its segments slows every write down.
    jobs.insert(layout == kKeysLayout ? jobs.begin() : jobs.end(), std::move(job));
  }
  return jobs;
}

Compactor::Job Compactor::FoldJob(const Table& table, uint64_t layout, const FileNames& excluded) {
  const Rollup* rollup = FindRollup(table, layout);
  if (rollup == nullptr || !HasSeries(*rollup)) return {};
  auto [span, group] = CompactionPlanner(table, layout, storage_.options.sizes.segment_rows)
                           .SeriesToFold(storage_.ReadClock().expiry, excluded);
  return {.table_id = table.id,
          .layout = layout,
          .group = std::move(group),
          .cuts = std::vector{span.from, span.to},
          .regrouping = Regrouping::kAll,
          .to_fold = span};
}

size_t Compactor::SegmentsDue(const Table& table, Reason reason) {
  const MutexLock lock(mutex_);
  size_t segments = 0;
  for (const Job& job : DueJobs(table, reason)) segments += job.group.size();
  return segments;
}

bool Compactor::RunOne(uint64_t table_id, Reason reason, bool may_wait, const Context& context) {
  std::shared_ptr<const Table> table = storage_.Latest()->TableById(table_id);
  if (table == nullptr || SegmentsDue(*table, reason) == 0) return false;
  // Routine work never waits for a COMPACT, which leaves nothing for it to do.
  const Hold turn = locks_.TryAcquire(
      table_id, reason == Reason::kBacklog ? TableLocks::kCompactBacklog : TableLocks::kCompact,
      reason == Reason::kReclaim, context);
  if (!turn || (!may_wait && !locks_.TryAcquire(table_id, TableLocks::kReplace, may_wait, context)))
    return false;
  storage_.CatchUp();
  table = storage_.Latest()->TableById(table_id);
  if (table == nullptr) return false;

  Job job;
  const absl::Cleanup readmit = [&] {
    const MutexLock lock(mutex_);
    for (const LiveSegment& live : job.group) {
      const auto entry = excluded_until_.find(live.segment->info().file);
      // One that has failed keeps its time of rest.
      if (entry != excluded_until_.end() && entry->second == Clock::time_point::max())
        excluded_until_.erase(entry);
    }
  };
  {
    const MutexLock lock(mutex_);
    std::vector<Job> jobs = DueJobs(*std::exchange(table, nullptr), reason);
    if (jobs.empty()) return false;
    job = std::move(jobs.front());
    Exclude(job.group, Clock::time_point::max());
  }
  job.may_wait = may_wait;
  try {
    return Run(job, context);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kCancelled) throw;
    const MutexLock lock(mutex_);
    Exclude(ToBlame(job.group, error), Clock::now() + kRestAfterFailure);
    throw;
  }
}

void Compactor::CompactFully(uint64_t table_id, const Context& context) {
  const Hold turn =
      locks_.Acquire({table_id}, TableLocks::kCompact | TableLocks::kCompactBacklog, context);
  std::vector<uint64_t> layouts;
  if (const auto table = storage_.Latest()->TableById(table_id)) layouts = LayoutIds(*table);
  for (const uint64_t layout : layouts) {
    layout == kKeysLayout ? CompactKeyIndex(table_id, context)
                          : CompactLayout(table_id, layout, context);
  }
}

void Compactor::Purge(uint64_t table_id, const Context& context) {
  // A compaction that is under way may be copying values that have died since it began.
  const Hold turn = locks_.Acquire({table_id}, TableLocks::kCompact, context);
  locks_.Acquire({table_id}, TableLocks::kCompactBacklog, context);
  std::deque<Job> jobs;
  if (const std::shared_ptr<const Table> table = storage_.Latest()->TableById(table_id)) {
    for (const uint64_t layout : LayoutIds(*table)) {
      for (const LiveSegment& live : SegmentsToPurge(*table, layout)) {
        jobs.push_back({table_id, layout, {live}, {}, Regrouping::kNone});
      }
    }
  }
  while (!jobs.empty()) {
    context.CheckCancelled();
    if (Run(jobs.front(), context)) jobs.pop_front();
    // Each old file goes at once, so a purge needs little spare room on the disk.
    storage_.log->RemoveDeadFiles();
  }
}

// A merge may split its range, and the parts come later in the order of ranges.
void Compactor::CompactKeyIndex(uint64_t table_id, const Context& context) {
  // Writers may keep adding segments, so there is a bound.
  size_t most_merges = 1;
  uint64_t range = 0;
  for (size_t merges = 0; merges < most_merges; ++merges) {
    const std::shared_ptr<const Table> table = storage_.Latest()->TableById(table_id);
    if (table == nullptr || !table->key) return;
    if (merges == 0) most_merges = kCompactionFanIn * table->key->index.segments->size();
    SegmentGroup group = CompactionPlanner(*table, kKeysLayout, storage_.options.sizes.segment_rows)
                             .KeysToMerge(range);
    if (group.empty()) return;
    range = group.front().segment->info().key_range;
    Run({table_id, kKeysLayout, std::move(group)}, context);
  }
}

void Compactor::CompactLayout(uint64_t table_id, uint64_t layout, const Context& context) {
  const auto plan = [&](absl::FunctionRef<void(const CompactionPlanner&)> use) {
    const std::shared_ptr<const Table> table = storage_.Latest()->TableById(table_id);
    if (table == nullptr || FindLayout(*table, layout) == nullptr) return;
    use(CompactionPlanner(*table, layout, storage_.options.sizes.segment_rows));
  };
  // Splitting comes before grouping, so that it need not hold all of the groups at once.
  std::vector<int64_t> cuts;
  Job split = {table_id, layout, {}, {}, Regrouping::kNone};
  plan([&](const CompactionPlanner& planner) {
    split.cuts = cuts = planner.Cuts();
    split.group = planner.Straddlers(cuts);
  });
  if (!TryOnce(split, /*is_exclusive=*/false, context)) {
    // This may be the whole table, which is too much to keep statements waiting for.
    for (const LiveSegment& live : std::exchange(split.group, {})) {
      split.group = {live};
      Run(split, context);
    }
  }
  split.group.clear();
  std::vector<SegmentGroup> groups;
  plan([&](const CompactionPlanner& planner) { groups = planner.Groups(cuts); });
  for (SegmentGroup& group : groups) {
    Run({table_id, layout, std::move(group), {}, Regrouping::kAll}, context);
  }
  while (const std::shared_ptr<const Table> table = storage_.Latest()->TableById(table_id)) {
    const Job fold = FoldJob(*table, layout, {});
    if (fold.group.empty() || !Run(fold, context)) break;
  }
}

bool Compactor::Run(const Job& job, const Context& context) {
  return TryOnce(job, false, context) || TryOnce(job, false, context) ||
         TryOnce(job, /*is_exclusive=*/true, context);
}

bool Compactor::TryOnce(const Job& job, bool is_exclusive, const Context& context) {
  const auto lock_table = [&] {
    return locks_.TryAcquire(job.table_id, TableLocks::kReplace, job.may_wait, context);
  };
  Hold replacing = is_exclusive ? lock_table() : nullptr;
  if (is_exclusive && !replacing) return false;
  const std::shared_ptr<const Table> table = storage_.Latest()->TableById(job.table_id);
  const Layout* layout = table == nullptr ? nullptr : FindLayout(*table, job.layout);
  const SegmentGroup group = layout == nullptr ? SegmentGroup{} : AsTheyAreNow(job.group, *layout);
  if (group.empty()) return true;

  SegmentTarget target = storage_.Target();
  target.rows *= kCompactedGrowth + 1;  // The plan has set the size; this is only a backstop.
  TableEdit edit = CombinedIfPossible([&](bool combines) {
    return CompactSegments(*table, job.layout, group, job.cuts,
                           combines ? job.regrouping : Regrouping::kNone, job.to_fold, target,
                           context);
  });
  // Short of memory, a compaction may leave as many segments as it found.
  if (const auto& added = edit.layouts[0].added;
      job.layout != kKeysLayout && added.size() > 1 && 2 * added.size() > group.size()) {
    const MutexLock lock(mutex_);
    Exclude(added, Clock::now() + kRestAfterFailure);
  }
  if (!replacing) replacing = lock_table();
  return replacing && TryCommit(storage_, table, std::move(edit));
}

void Compactor::Exclude(std::span<const LiveSegment> segments, Clock::time_point until) {
  for (const LiveSegment& live : segments) excluded_until_[live.segment->info().file] = until;
}

}  // namespace quern::internal
