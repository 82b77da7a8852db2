#include "maintenance/maintenance.h"

#include <algorithm>
#include <limits>

#include "catalog/dirty_groups.h"
#include "change/commit.h"
#include "change/refresh.h"
#include "change/retention.h"
#include "ingest/table_writer.h"
#include "maintenance/purge.h"

namespace quern::internal {
namespace {

// A tail's fullness is its size over the size at which it is sealed at once. A smaller one waits
// for the next tick, and an overfull one is sealed by the writer that wants to add to it.
constexpr double kTickFullness = 1.0 / 16;
constexpr double kSealFullness = 1;
constexpr double kOverfullness = 4;
// A named snapshot keeps a smaller tail than this, which is not worth a file for each layout.
constexpr double kSnapshotFullness = 1.0 / 256;
// All tails together may take one part in this many of the memory limit, and twice as much before
// writers have to seal them.
constexpr size_t kTailShare = 8;

constexpr std::string_view kSealWork = "seal";
constexpr std::string_view kCompactionWork = "compaction";
constexpr std::string_view kRetentionWork = "retention";
constexpr std::string_view kCheckpointWork = "checkpoint";
constexpr std::string_view kCleanupWork = "cleanup";

// Short of a day, which leaves a purge the time to finish.
constexpr uint64_t kPurgeInterval = 20 * kMicrosPerHour;

}  // namespace

Maintenance::Maintenance(Storage& storage)
    : storage_(storage),
      compactor_(storage, locks_),
      background_(storage.context),
      is_active_(!storage.store->is_remote()),
      next_tick_(Clock::now() + TableQueue::kTick),
      to_compact_([this](const std::set<uint64_t>& ids) { CompactOnceEach(ids); }),
      to_inspect_([this](std::set<uint64_t> ids) { Round(std::move(ids)); }) {
  background_.priority = std::numeric_limits<int>::min();
  background_.cancelled = &stopping_;
  SaveClock();
  MeasureTails(kNoTable);
  if (is_active_ && storage.options.threads > 1 && !storage.Latest()->tables.empty()) {
    to_inspect_.Start();
  }
}

Maintenance::~Maintenance() { Stop(); }

void Maintenance::Stop() {
  stopping_ = true;
  to_inspect_.Stop();
  to_compact_.Stop();
  const MutexLock lock(preparing_mutex_);
  preparing_ = nullptr;
}

Hold Maintenance::LockForRewrite(uint64_t table_id, const Context& context) {
  // The background skips a locked table, so statements that follow each other would starve it.
  Attempt(table_id, kSealWork, [&] { Seal(table_id, kSealFullness, /*may_wait=*/false, context); });
  if (is_behind_) Seal(table_id, kOverfullness, /*may_wait=*/true, context);
  return locks_.Acquire({table_id}, TableLocks::kRewrite, context);
}

void Maintenance::BeforeAppend(uint64_t table_id, const Context& context) {
  if (!is_behind_) return;
  Seal(table_id, kOverfullness, /*may_wait=*/true, context);
  if (storage_.Latest()->tail_bytes <= 2 * storage_.memory.limit() / kTailShare) return;
  ForLargestTails([&](uint64_t id) { Seal(id, 0, /*may_wait=*/false, context); });
}

void Maintenance::AfterAppend(uint64_t table_id, size_t rows, size_t bytes) {
  constexpr size_t kRowsPerSnapshot = kBatchRows;
  const size_t enough_rows = std::min(8 * kRowsPerSnapshot, storage_.options.sizes.seal_rows);
  const size_t enough_bytes = storage_.Target().memory / 256;
  const size_t all_rows = appended_rows_ += rows;
  // The counts are of all tables, so each table is inspected about as often as it gets rows.
  if (!is_active_ || all_rows >= enough_rows || (appended_bytes_ += bytes) >= enough_bytes) {
    Inspect(table_id, /*segments_changed=*/false);
  } else if (all_rows % kRowsPerSnapshot < rows) {
    PrepareSnapshot();
  }
}

// Small commits reach the tail when a snapshot is next asked for. A pool thread that asks now
// spares the committing thread that work, and a query the wait.
void Maintenance::PrepareSnapshot() {
  const auto ask = [this](size_t /*lane*/) {
    storage_.Latest();
    return false;
  };
  Attempt(kNoTable, kSealWork, [&] {
    if (storage_.options.threads == 1) return void(ask(0));
    const MutexLock lock(preparing_mutex_);
    preparing_ = std::make_unique<WorkerPool::BackgroundTask>(storage_.pool, 0, ask);
  });
}

void Maintenance::AfterChange(uint64_t table_id) { Inspect(table_id, /*segments_changed=*/true); }

void Maintenance::Inspect(uint64_t table_id, bool segments_changed) {
  is_active_ = true;
  appended_rows_ = 0;
  appended_bytes_ = 0;
  Attempt(table_id, kCompactionWork, [&] {
    const bool is_short_of_memory = MeasureTails(table_id);
    if (storage_.options.threads == 1) return Round({table_id});
    to_inspect_.Start();
    if (segments_changed || is_short_of_memory ||
        IsTailOver(Current(table_id).get(), kSealFullness)) {
      to_inspect_.Add(table_id);
      compactor_.RunOne(table_id, Compactor::Reason::kBacklog, false, storage_.context);
    }
  });
}

void Maintenance::Round(std::set<uint64_t> table_ids) {
  const Clock::time_point now = Clock::now();
  const bool is_tick = now >= next_tick_.load();
  if (is_tick) {
    next_tick_ = now + TableQueue::kTick;
    SaveClock();
    Attempt(kNoTable, kCheckpointWork, [&] {
      for (const SnapshotPtr latest = storage_.Latest(); const auto& table : latest->tables) {
        if (HasRetention(*table) || HasDirtyGroups(*table) ||
            IsTailOver(table.get(), kTickFullness) ||
            compactor_.SegmentsDue(*table, Compactor::Reason::kRoutine) > 0) {
          table_ids.insert(table->id);
        }
      }
    });
  }
  // With only two threads, sealing takes one, and leaves the other to the writer.
  Context sealing = background_;
  if (sealing.threads() == 2) sealing.pool = nullptr;
  const auto seal = [&](uint64_t id, double fullness) {
    Attempt(id, kSealWork, [&] { Seal(id, fullness, /*may_wait=*/false, sealing); });
  };
  if (is_tick) Attempt(kNoTable, kSealWork, [&] { SealSnapshots(sealing); });
  for (const uint64_t id : table_ids) {
    Attempt(id, kRetentionWork, [&] { ApplyDueRetention(id); });
    seal(id, is_tick ? kTickFullness : kSealFullness);
    if (is_tick) {
      Attempt(id, kCompactionWork, [&] { RefreshDirtyGroups(id, /*may_wait=*/false, sealing); });
    }
    Attempt(id, kCompactionWork, [&] {
      constexpr auto kRoutine = Compactor::Reason::kRoutine;
      while (storage_.options.threads == 1 && compactor_.RunOne(id, kRoutine, false, background_)) {
      }
      const auto table = storage_.options.threads == 1 ? nullptr : Current(id);
      if (table != nullptr && compactor_.SegmentsDue(*table, kRoutine) > 0) to_compact_.Add(id);
    });
  }
  Attempt(kNoTable, kCheckpointWork, [&] {
    if (MeasureTails(kNoTable)) ForLargestTails([&](uint64_t id) { seal(id, 0); });
    // A manifest repeats the rows of the tails, so it is written right after sealing, and only if
    // the log that it replaces is much longer than they are.
    const uint64_t long_log = std::max<uint64_t>(
        storage_.options.sizes.log_bytes / (is_tick ? 8 : 1), 2 * storage_.Latest()->tail_bytes);
    if (storage_.log->IsLogLongerThan(long_log)) storage_.log->Checkpoint();
  });
  if (is_tick && IsPurgeDue()) {
    storage_.options.threads == 1 ? PurgeIfDue(background_) : to_compact_.Add(kNoTable);
  }
  if (is_tick) notes_of_dead_files_ += storage_.files.size();
  NoteDeadFiles();
}

void Maintenance::CompactOnceEach(const std::set<uint64_t>& table_ids) {
  if (table_ids.contains(kNoTable)) PurgeIfDue(background_);
  for (const uint64_t id : table_ids) {
    Attempt(id, kCompactionWork, [&] {
      // The next round removes the old segments, and queues the table again if more are due.
      if (compactor_.RunOne(id, Compactor::Reason::kRoutine, true, background_))
        to_inspect_.Add(id);
    });
  }
}

void Maintenance::NoteDeadFiles() {
  constexpr size_t kFilesPerNote = 256;  // Finding the dead files takes a look at every file.
  if (++notes_of_dead_files_ * kFilesPerNote < storage_.files.size()) return;
  notes_of_dead_files_ = 0;
  Attempt(kNoTable, kCleanupWork, [&] { storage_.log->RemoveDeadFiles(); });
}

void Maintenance::Checkpoint(const Context& context) {
  SaveClock();
  const std::vector<uint64_t> ids = TableIds(kAllTables);
  for (const uint64_t id : ids) ApplyDueRetention(id);
  // First, since on a full disk the rest needs the space.
  storage_.log->RemoveDeadFiles();
  for (const uint64_t id : ids) Settle(id, context);
  SealSnapshots(context);
  // A process that never runs for long has no other chance.
  PurgeIfDue(context);
  for (const uint64_t id : ids) {
    while (!stopping_ && compactor_.RunOne(id, Compactor::Reason::kReclaim, true, context)) {
    }
  }
  storage_.log->Checkpoint();
  storage_.log->RemoveDeadFiles();
}

void Maintenance::Compact(uint64_t table_id, const Context& context) {
  for (const uint64_t id : TableIds(table_id)) {
    Settle(id, context);
    compactor_.CompactFully(id, context);
  }
  Checkpoint(context);
}

void Maintenance::Purge(uint64_t table_id, const Context& context) {
  RemoveDeadValues(table_id, context);
  RequireNoSnapshotNeedsErased(*storage_.Latest(), table_id, context);
  if (!storage_.store->is_remote()) AwaitDeadFiles(storage_, context);
}

void Maintenance::RemoveDeadValues(uint64_t table_id, const Context& context) {
  // A damaged table must not keep the others from being purged.
  std::exception_ptr failure;
  for (const uint64_t id : TableIds(table_id)) {
    try {
      Settle(id, context);
      compactor_.Purge(id, context);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCorrupt) throw;
      failure = std::current_exception();
    }
  }
  PurgeNamedSnapshots(storage_, table_id, context);
  storage_.log->Checkpoint();
  storage_.log->RemoveDeadFiles();
  storage_.DropDeadCopies();
  if (failure) std::rethrow_exception(failure);
}

bool Maintenance::IsPurgeDue() const {
  const std::optional<int64_t> last = storage_.log->LatestDefinitions()->purged_at;
  if (!storage_.is_durable || !last || Clock::now() < next_purge_.load()) return false;
  // Either way, so that a clock which was far ahead does not put purging off.
  const int64_t now = storage_.Now();
  return LengthOf({std::min(now, *last), std::max(now, *last)}) >= kPurgeInterval;
}

void Maintenance::PurgeIfDue(const Context& context) {
  if (!IsPurgeDue()) return;
  next_purge_ = Clock::now() + std::chrono::minutes(10);
  Attempt(kNoTable, kCompactionWork, [&] {
    const int64_t start = storage_.Now();
    RemoveDeadValues(kAllTables, context);
    storage_.log->Commit([&](Snapshot& snapshot) { snapshot.purged_at = start; });
    next_purge_ = Clock::time_point();
  });
}

void Maintenance::Finish() {
  Stop();
  next_purge_ = Clock::time_point();  // Stopping may have cut one short.
  if (storage_.is_durable && is_active_) Checkpoint(storage_.context);
}

std::vector<MaintenanceStatus> Maintenance::Report() {
  const auto last_failure = [&](uint64_t id) -> std::optional<MaintenanceFailure> {
    const MutexLock lock(mutex_);
    const auto found = failures_.find(id);
    return found == failures_.end() ? std::nullopt : std::optional(found->second.last);
  };
  std::vector<MaintenanceStatus> report;
  const int64_t now = storage_.ReadClock().expiry;
  for (const SnapshotPtr latest = storage_.Latest(); const auto& table : latest->tables) {
    report.push_back({table->name, table->tail.rows(), table->tail.bytes(),
                      compactor_.SegmentsDue(*table, Compactor::Reason::kRoutine),
                      IsRetentionDue(*table, now), last_failure(table->id)});
  }
  if (auto failure = last_failure(kNoTable)) report.push_back({.last_failure = std::move(failure)});
  return report;
}

void Maintenance::OnFailure(FailureHook hook) {
  const MutexLock lock(mutex_);
  hook_.swap(hook);
}

void Maintenance::Attempt(uint64_t table_id, std::string_view kind,
                          absl::FunctionRef<void()> work) noexcept try {
  try {
    work();
  } catch (const std::exception& failure) {
    RecordFailure(table_id, kind, failure);
  }
} catch (...) {
  return;  // The hook has thrown, or there is not even the memory for a message.
}

void Maintenance::RecordFailure(uint64_t table_id, std::string_view kind,
                                const std::exception& failure) {
  const auto* error = dynamic_cast<const Error*>(&failure);
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
  const ErrorCode code = error       ? error->code()
                         : is_memory ? ErrorCode::kLimit
                                     : ErrorCode::kInternal;
  if (code == ErrorCode::kCancelled) return;
  const SnapshotPtr latest = storage_.log->LatestDefinitions();
  const std::shared_ptr<const Table> table = latest->TableById(table_id);
  const MaintenanceFailure recorded = {table == nullptr ? "" : table->name, std::string(kind), code,
                                       failure.what(), storage_.Now()};
  FailureHook hook;
  {
    const MutexLock lock(mutex_);
    Failures& failures = failures_[table == nullptr ? kNoTable : table_id];
    failures.last = recorded;
    if (hook_ == nullptr || Clock::now() < failures.quiet_until[kind]) return;
    failures.quiet_until[kind] = Clock::now() + std::chrono::minutes(1);
    hook = hook_;
  }
  hook(recorded);
}

std::shared_ptr<const Table> Maintenance::Current(uint64_t table_id) const {
  return storage_.Latest()->TableById(table_id);
}

std::vector<uint64_t> Maintenance::TableIds(uint64_t wanted) const {
  std::vector<uint64_t> ids;
  for (const SnapshotPtr latest = storage_.Latest(); const auto& table : latest->tables) {
    if (wanted == kAllTables || wanted == table->id) ids.push_back(table->id);
  }
  return ids;
}

void Maintenance::Settle(uint64_t table_id, const Context& context) {
  ApplyDueRetention(table_id);
  Seal(table_id, 0, /*may_wait=*/true, context);
  RefreshDirtyGroups(table_id, /*may_wait=*/true, context);
}

bool Maintenance::IsTailOver(const Table* table, double fullness) const {
  const auto is_over = [&](size_t size, size_t full) {
    return size > 0 && static_cast<double>(size) >= fullness * static_cast<double>(full);
  };
  return table != nullptr && (is_over(table->tail.rows(), storage_.options.sizes.seal_rows) ||
                              is_over(table->tail.bytes(), storage_.Target().memory / 10));
}

bool Maintenance::MeasureTails(uint64_t table_id) {
  const size_t allowed = storage_.memory.limit() / kTailShare;
  const SnapshotPtr latest = storage_.Latest();
  const MutexLock lock(mutex_);
  overfull_.insert(table_id);
  std::erase_if(overfull_, [&](uint64_t id) {
    return !IsTailOver(latest->TableById(id).get(), kOverfullness);
  });
  is_behind_ = !overfull_.empty() || latest->tail_bytes > 2 * allowed;
  // If queries have taken the memory, tails are sealed sooner. They keep a part of their share, or
  // every commit would make a segment.
  return latest->tail_bytes > (storage_.CountTails(*latest) ? allowed : allowed / 8);
}

void Maintenance::Seal(uint64_t table_id, double fullness, bool may_wait, const Context& context) {
  if (!IsTailOver(Current(table_id).get(), fullness)) return;
  const Hold sealing = locks_.TryAcquire(table_id, TableLocks::kSeal, may_wait, context);
  if (!sealing) return;
  storage_.CatchUp();
  for (std::shared_ptr<const Table> table;
       IsTailOver((table = Current(table_id)).get(), fullness);) {
    if (TryCommit(storage_, table, SealedTail(table, storage_.Target(), context))) break;
  }
  MeasureTails(table_id);
}

void Maintenance::RefreshDirtyGroups(uint64_t table_id, bool may_wait, const Context& context) {
  const auto is_due = [](const Table* table) { return table != nullptr && HasDirtyGroups(*table); };
  if (!is_due(Current(table_id).get())) return;
  const Hold turn = locks_.TryAcquire(table_id, TableLocks::kRewrite, may_wait, context);
  if (!turn) return;
  storage_.CatchUp();
  for (std::shared_ptr<const Table> table; is_due((table = Current(table_id)).get());) {
    if (TryCommit(storage_, table, RefreshEdit(*table, storage_.Target(), context))) break;
  }
}

// CREATE SNAPSHOT takes the tails as they are, to be quick. Left there, their rows would stay in
// memory, and be repeated by every manifest.
void Maintenance::SealSnapshots(const Context& context) {
  for (const SnapshotPtr latest = storage_.Latest(); const auto& [key, named] : latest->named) {
    if (named->state->tail_bytes == 0) continue;
    std::optional<Snapshot> state;
    for (const auto& table : named->state->tables) {
      if (!IsTailOver(table.get(), kSnapshotFullness)) continue;
      if (!state) state = *named->state;
      Table sealed = *table;
      SealedTail(table, storage_.Target(), context).ApplyTo(sealed);
      state->Put(std::move(sealed));
    }
    // If it is stale, the snapshot has been dropped or sealed, or the next round tries again.
    if (state) TryCommit(storage_, {.snapshots = {{named, named->With(*state)}}}, context);
  }
}

void Maintenance::ForLargestTails(absl::FunctionRef<void(uint64_t table_id)> seal) {
  std::vector<std::pair<size_t, uint64_t>> tails;
  size_t total = 0;
  for (const SnapshotPtr latest = storage_.Latest(); const auto& table : latest->tables) {
    total += tails.emplace_back(table->tail.bytes(), table->id).first;
  }
  std::ranges::sort(tails, std::greater());
  for (size_t i = 0, chosen = 0; chosen < total / 2; chosen += tails[i++].first)
    seal(tails[i].second);
}

// If this fails, the next process to open the database only waits longer to trust the clock.
void Maintenance::SaveClock() {
  Attempt(kNoTable, kCheckpointWork, [&] {
    // Every commit records the clock, so an empty one will do.
    Snapshot latest = *storage_.log->LatestDefinitions();
    if (storage_.RecordClock(latest)) TryCommit(storage_, Commit{}, {});
  });
}

void Maintenance::ApplyDueRetention(uint64_t table_id) {
  while (const std::shared_ptr<const Table> table = Current(table_id)) {
    if (!HasRetention(*table)) return;
    const int64_t now = storage_.ReadClock().expiry;
    if (!IsRetentionDue(*table, now)) return;
    const auto changed = std::make_shared<Table>(*table);
    Refresh(*changed, storage_.Target(), storage_.context);
    ApplyRetention(*changed, now);
    if (TryCommit(storage_, table, EditBetween(*table, changed))) return;
  }
}

}  // namespace quern::internal
