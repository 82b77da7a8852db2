#include "transaction/upkeep.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/retention.h"
#include "ingest/table_writer.h"
#include "maintenance/compaction.h"
#include "transaction/engine_parts.h"

namespace quern::internal {
namespace {

constexpr std::chrono::seconds kUpkeepTick{1};

// How full a tail is when it is sealed: at a tick, at once, and by whoever would add to it.
constexpr double kTickFullness = 1.0 / 16;
constexpr double kSealFullness = 1;
constexpr double kOverfullness = 4;

// Upkeep has nobody to report to. What fails is left for the next round, and a CHECKPOINT or a
// commit that needs it done gets the error.
bool Attempt(absl::FunctionRef<bool()> work) {
  try {
    return work();
  } catch (const std::exception&) {
    return false;
  }
}

// Rows that were accepted one by one may still not combine: their sum overflows, or their sketches
// do not merge. They are then kept apart, which leaves the error to the queries that combine them.
TableEdit CombinedIfPossible(absl::FunctionRef<TableEdit(bool combines)> write) {
  try {
    return write(true);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return write(false);
  }
}

// An error names a file that cannot be read. The others can be merged without it.
std::span<const LiveSegment> ToBlame(const SegmentGroup& group, const Error& error) {
  const auto named = std::ranges::find_if(group, [&](const LiveSegment& live) {
    return std::string_view(error.what()).find(live.segment->info().file) != std::string_view::npos;
  });
  return named == group.end() ? group : std::span(named, 1);
}

}  // namespace

Upkeep::Upkeep(EngineParts& engine)
    : engine_(engine),
      on_duty_(!engine.store->is_remote()),
      next_tick_(std::chrono::steady_clock::now() + kUpkeepTick) {
  SaveClock();
  if (on_duty_ && engine.options.threads > 1 && !engine.Latest()->tables.empty()) {
    thread_ = std::thread([this] { Serve(); });
  }
}

Upkeep::~Upkeep() { Stop(); }

void Upkeep::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  prompted_.notify_one();
  if (thread_.joinable()) thread_.join();
  preparing_ = nullptr;
}

void Upkeep::Serve() {
  Context context = engine_.context;
  context.priority = std::numeric_limits<int>::min();
  context.cancelled = &stopping_;
  std::unique_lock lock(mutex_);
  while (true) {
    prompted_.wait_for(lock, kUpkeepTick, [&] { return is_prompted_ || stopping_; });
    if (stopping_) return;
    is_prompted_ = false;
    lock.unlock();
    const bool more = Round(context);
    lock.lock();
    is_prompted_ |= more;
  }
}

std::unique_ptr<Upkeep::Pause> Upkeep::Hold(const Context& context) {
  // The holder cannot seal, and one after another might never let the background do so.
  if (tail_overfull_) SealTails(kOverfullness, context);
  return std::make_unique<Pause>(*this, context);
}

void Upkeep::BeforeAppend(uint64_t table_id, const Context& context) {
  if (tail_overfull_) Seal(table_id, kOverfullness, context);
}

void Upkeep::AfterAppend(size_t rows, size_t bytes) {
  if (!on_duty_) return Prompt(false);
  constexpr size_t kRowsPerSnapshot = kBatchRows;
  const size_t enough_rows = std::min(8 * kRowsPerSnapshot, engine_.options.sizes.seal_rows);
  const size_t enough_bytes = engine_.Target().memory / 256;
  const size_t all_rows = appended_rows_ += rows;
  if (all_rows >= enough_rows || (appended_bytes_ += bytes) >= enough_bytes) {
    Prompt(false);
  } else if (all_rows % kRowsPerSnapshot < rows) {
    PrepareSnapshot();
  }
}

// Small commits reach the tail when a snapshot is next asked for. A pool thread that asks now
// spares the committing thread that work, and a query the wait.
void Upkeep::PrepareSnapshot() {
  const auto ask = [this](size_t /*lane*/) {
    engine_.Latest();
    return false;
  };
  Attempt([&] {
    if (engine_.options.threads == 1) return ask(0);
    const std::lock_guard lock(preparing_mutex_);
    preparing_ = std::make_unique<WorkerPool::BackgroundTask>(engine_.pool, 0, ask);
    return true;
  });
}

void Upkeep::AfterChange() { Prompt(true); }

void Upkeep::Prompt(bool segments_changed) {
  on_duty_ = true;
  appended_rows_ = 0;
  appended_bytes_ = 0;
  Attempt([&] {
    const auto some_tail_is_over = [&, latest = engine_.Latest()](double fullness) {
      return std::ranges::any_of(latest->tables,
                                 [&](const auto& table) { return IsTailOver(*table, fullness); });
    };
    tail_overfull_ = some_tail_is_over(kOverfullness);
    segments_changed |= some_tail_is_over(kSealFullness);
    return true;
  });
  if (engine_.options.threads == 1) {
    while (Round(engine_.context)) {
    }
    return;
  }
  Attempt([&] {
    {
      const std::lock_guard lock(mutex_);
      if (!thread_.joinable()) thread_ = std::thread([this] { Serve(); });
      if (!segments_changed) return false;
      is_prompted_ = true;
    }
    prompted_.notify_one();
    return MergeOnce(Urge::kBacklog, engine_.context);
  });
}

bool Upkeep::Round(const Context& context) {
  const std::lock_guard lock(round_mutex_);
  const auto now = std::chrono::steady_clock::now();
  const bool is_tick = now >= next_tick_;
  if (is_tick) next_tick_ = now + kUpkeepTick;
  Attempt([&] {
    ApplyDueRetention();
    return true;
  });
  // A tail fills because somebody is committing. Of two cores, that needs one.
  Context sealing = context;
  if (context.threads() == 2) sealing.pool = nullptr;
  bool more = SealTails(is_tick ? kTickFullness : kSealFullness, sealing);
  Attempt([&] {
    // Right after sealing, a manifest has little of the tail to carry over, unless commits have
    // outrun it.
    uint64_t tail_bytes = 0;
    for (const SnapshotPtr latest = engine_.Latest(); const auto& table : latest->tables) {
      tail_bytes += table->tail.bytes();
    }
    const uint64_t long_log =
        std::max(engine_.options.sizes.log_bytes / (is_tick ? 8 : 1), 2 * tail_bytes);
    if (engine_.journal->IsLogLongerThan(long_log)) engine_.journal->Checkpoint();
    return true;
  });
  more |= Attempt([&] { return MergeOnce(Urge::kRoutine, context); });
  Attempt([&] {
    engine_.journal->RemoveDeadFiles();
    return true;
  });
  return more;
}

void Upkeep::Checkpoint(const Context& context) {
  ApplyDueRetention();
  // First, since on a full disk the rest needs the room.
  engine_.journal->RemoveDeadFiles();
  std::vector<uint64_t> ids;
  for (const SnapshotPtr latest = engine_.Latest(); const auto& table : latest->tables) {
    ids.push_back(table->id);
  }
  for (const uint64_t id : ids) Seal(id, 0, context);
  while (!stopping_ && MergeOnce(Urge::kReclaim, context)) {
  }
  engine_.journal->Checkpoint();
  engine_.journal->RemoveDeadFiles();
}

void Upkeep::Compact(std::span<const uint64_t> table_ids, const Context& context) {
  ApplyDueRetention();
  for (const uint64_t id : table_ids) {
    Seal(id, 0, context);
    const WorkMutex::Lock lock(merge_mutex_, context);
    std::vector<uint64_t> layouts;
    if (const auto table = Current(id)) layouts = LayoutIds(*table);
    for (const uint64_t layout : layouts) CompactLayout(id, layout, context);
  }
  Checkpoint(context);
}

void Upkeep::Finish() {
  Stop();
  if (engine_.is_durable && on_duty_) Checkpoint(engine_.context);
}

std::shared_ptr<const Table> Upkeep::Current(uint64_t table_id) const {
  return engine_.Latest()->TableById(table_id);
}

bool Upkeep::IsTailOver(const Table& table, double fullness) const {
  const auto is_over = [&](size_t size, size_t full) {
    return size > 0 && static_cast<double>(size) >= fullness * static_cast<double>(full);
  };
  return is_over(table.tail.rows(), engine_.options.sizes.seal_rows) ||
         is_over(table.tail.bytes(), engine_.Target().memory / 10);
}

// A failure only makes the next run wait longer before it believes the clock.
void Upkeep::SaveClock() {
  Attempt([&] {
    if (Snapshot latest = *engine_.journal->LatestDefinitions(); !engine_.RecordClock(latest))
      return false;
    engine_.journal->Commit([&](Snapshot& snapshot) { engine_.RecordClock(snapshot); });
    return true;
  });
}

void Upkeep::ApplyDueRetention() {
  SaveClock();
  std::optional<int64_t> now;
  for (const SnapshotPtr latest = engine_.Latest(); const auto& table : latest->tables) {
    if (!HasRetention(*table)) continue;
    if (!now) now = engine_.ReadClock().expiry;
    if (!IsRetentionDue(*table, *now)) continue;
    engine_.journal->Commit([&](Snapshot& snapshot) {
      if (const auto current = snapshot.TableById(table->id)) {
        Table changed = *current;
        ApplyRetention(changed, *now);
        snapshot.Put(std::move(changed));
      }
    });
  }
}

bool Upkeep::SealTails(double fullness, const Context& context) {
  bool sealed = false;
  Attempt([&] {
    for (const SnapshotPtr latest = engine_.Latest(); const auto& table : latest->tables) {
      sealed |= IsTailOver(*table, fullness) && Attempt([&] {
                  Seal(table->id, fullness, context);
                  return true;
                });
    }
    return true;
  });
  return sealed;
}

void Upkeep::Seal(uint64_t table_id, double fullness, const Context& context) {
  const auto due = [&] {
    std::shared_ptr<const Table> table = Current(table_id);
    return table != nullptr && IsTailOver(*table, fullness) ? table : nullptr;
  };
  if (due() == nullptr) return;
  const WorkMutex::Lock lock(seal_mutex_, context);
  engine_.CatchUp();
  while (const std::shared_ptr<const Table> table = due()) {
    TableEdit edit = CombinedIfPossible([&](bool combines) {
      TableWriter writer(engine_.Target(), table, combines ? Grouping::kByKeys : Grouping::kNone,
                         context);
      Drain(*MakeBatchSource(table->tail.Batches()), context,
            [&](size_t lane, const Batch& batch) { writer.Consume(lane, batch); });
      return writer.Finish();
    });
    edit.tail_cuts = table->tail.Serials();
    if (Publish(*table, edit)) return;
  }
}

bool Upkeep::MergeOnce(Urge urge, const Context& context) {
  struct Job {
    std::shared_ptr<const Table> table;
    uint64_t layout;
    SegmentGroup group;
  };
  const auto find_job = [&]() -> std::optional<Job> {
    const FileNames excluded = FilesSetAside();
    for (const SnapshotPtr latest = engine_.Latest(); const auto& table : latest->tables) {
      for (const uint64_t layout : LayoutIds(*table)) {
        const CompactionPlanner planner(*table, layout, engine_.options.sizes.segment_rows);
        SegmentGroup group;
        if (urge != Urge::kReclaim)
          group = planner.SameTier(kCompactionFanIn * (urge == Urge::kBacklog ? 4 : 1), excluded);
        if (urge != Urge::kBacklog && group.empty()) group = planner.WithDeadRows(excluded);
        if (!group.empty()) return Job{table, layout, std::move(group)};
      }
    }
    return std::nullopt;
  };
  if (!find_job()) return false;
  const WorkMutex::Lock lock(merge_mutex_, context);
  engine_.CatchUp();
  const std::optional<Job> job = find_job();
  if (!job) return false;
  try {
    Rewrite(*job->table, job->layout, job->group, {}, Regrouping::kOverlaps, context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) SetAside(ToBlame(job->group, error));
    throw;
  }
  return true;
}

void Upkeep::CompactLayout(uint64_t table_id, uint64_t layout, const Context& context) {
  std::shared_ptr<const Table> table;
  const auto planner = [&]() -> std::optional<CompactionPlanner> {
    table = Current(table_id);
    if (table == nullptr || FindLayout(*table, layout) == nullptr) return std::nullopt;
    return CompactionPlanner(*table, layout, engine_.options.sizes.segment_rows);
  };
  std::vector<int64_t> cuts;
  if (const std::optional<CompactionPlanner> plan = planner()) {
    cuts = plan->Cuts();
    // Splitting comes before grouping, so that it need not hold all of the groups at once.
    const SegmentGroup across = plan->Straddlers(cuts);
    if (!across.empty()) Rewrite(*table, layout, across, cuts, Regrouping::kNone, context);
  }
  if (const std::optional<CompactionPlanner> plan = planner()) {
    for (const SegmentGroup& group : plan->Groups(cuts))
      Rewrite(*table, layout, group, {}, Regrouping::kAll, context);
  }
}

void Upkeep::Rewrite(const Table& table, uint64_t layout, const SegmentGroup& group,
                     const TimeCuts& cuts, Regrouping regrouping, const Context& context) {
  SegmentTarget target = engine_.Target();
  target.rows *= kCompactedGrowth + 1;  // The plan has set the size; this is only a backstop.
  const TableEdit edit = CombinedIfPossible([&](bool combines) {
    return CompactSegments(table, layout, group, cuts, combines ? regrouping : Regrouping::kNone,
                           target, context);
  });
  // Short of memory, a merge may leave as many segments as it found.
  const std::vector<LiveSegment>& merged = edit.layouts.front().added;
  if (merged.size() > 1 && 2 * merged.size() > group.size()) SetAside(merged);
  Publish(table, edit);
}

void Upkeep::SetAside(std::span<const LiveSegment> segments) {
  constexpr std::chrono::minutes kRest{1};
  const auto until = std::chrono::steady_clock::now() + kRest;
  const std::lock_guard lock(mutex_);
  for (const LiveSegment& live : segments) set_aside_until_[live.segment->info().file] = until;
}

FileNames Upkeep::FilesSetAside() {
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  std::erase_if(set_aside_until_, [&](const auto& entry) { return entry.second <= now; });
  FileNames files;
  for (const auto& [file, until] : set_aside_until_) files.insert(file);
  return files;
}

bool Upkeep::Publish(const Table& basis, const TableEdit& edit) {
  bool applied = false;
  engine_.journal->Commit([&](Snapshot& snapshot) {
    applied = false;
    const std::shared_ptr<const Table> current = snapshot.TableById(basis.id);
    if (current == nullptr || current->version != basis.version) return;
    Table changed = *current;
    applied = edit.ApplyTo(changed);
    if (applied) snapshot.Put(std::move(changed));
  });
  return applied;
}

}  // namespace quern::internal
