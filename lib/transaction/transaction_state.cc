#include "transaction/transaction_state.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/refresh.h"
#include "change/retention.h"
#include "ingest/event_checks.h"

namespace quern::internal {
namespace {

void RequireValidAdvances(std::span<const SourceAdvance> sources,
                          std::span<const SourceReset> resets) {
  std::set<std::string_view> seen;
  bool moves = sources.empty();
  for (const SourceAdvance& advance : sources) {
    if (!seen.insert(advance.source).second) {
      Fail(ErrorCode::kInvalid, "source ", Quoted(advance.source), " is named twice in one commit");
    }
    if (std::ranges::count(resets, advance.source, &SourceReset::source) > 0) {
      Fail(ErrorCode::kInvalid, "source ", Quoted(advance.source),
           " cannot be altered or dropped by the commit that advances it");
    }
    if (advance.after < 0 || advance.position < advance.after) {
      Fail(ErrorCode::kInvalid, "source ", Quoted(advance.source), " cannot go from ",
           advance.after, " to ", advance.position, ": positions start at 0 and only go up");
    }
    moves |= advance.position > advance.after;
  }
  if (!moves) {
    Fail(ErrorCode::kInvalid,
         "no position is past its `after`, so a repeat of this commit could not be told from it");
  }
}

// Fewer rows take no more memory than the operation that would name their segments.
bool IsWorthSegments(const PendingRows& rows) { return rows.held_bytes() > size_t{16} << 10; }

bool IsLoad(const TransactionState::Pending& each) { return each.rows.is_load(); }
bool IsAnyRows(const TransactionState::Pending& /*each*/) { return true; }

// Those of `views` that `others` lacks.
std::vector<View> ViewsApartFrom(const std::vector<View>& others, std::vector<View> views) {
  std::set<std::tuple<std::string_view, std::string_view, bool>> known;
  for (const View& view : others) known.emplace(view.name, view.sql, view.is_macro);
  std::erase_if(views, [&](const View& view) {
    return known.contains({view.name, view.sql, view.is_macro});
  });
  return views;
}

bool IsKeyedAppend(const TableCommit& commit) {
  const Preconditions& needs = commit.preconditions;
  return needs.basis != nullptr && needs.basis->key && !needs.same_definition;
}

bool IsStaleOrThrow(const Verdict& verdict) {
  if (verdict.kind == Verdict::Kind::kConflict) Fail(ErrorCode::kConflict, verdict.reason);
  return verdict.kind == Verdict::Kind::kStale;
}

}  // namespace

void TransactionState::RequireOpen() const {
  if (phase == Phase::kOver) Fail(ErrorCode::kInvalid, "the transaction is over");
  if (phase == Phase::kVoid) {
    Fail(kVoidTransaction, "a write failed half way, so the transaction is void; ROLLBACK");
  }
}

void TransactionState::RequireWritable() const {
  storage.CheckWritable();
  RequireOpen();
}

void TransactionState::VoidUnlessDone(absl::FunctionRef<void()> work) {
  phase = Phase::kVoid;
  work();
  phase = Phase::kOpen;
}

void TransactionState::BeginChange(const Context& context) {
  RequireWritable();
  Flush(context, IsAnyRows);
}

TransactionState::TableChanges& TransactionState::ChangesOf(uint64_t table_id) {
  const auto [place, is_new] = changes.try_emplace(table_id);
  if (const auto basis = is_new ? own->TableById(table_id) : nullptr) {
    place->second.preconditions = {.basis = basis, .writes_at_start = basis->writes.count()};
  }
  return place->second;
}

void TransactionState::EditOwn(absl::FunctionRef<void(Snapshot&)> edit) {
  auto next = std::make_shared<Snapshot>(*own);
  edit(*next);
  own = std::move(next);
  view = nullptr;
}

size_t TransactionState::BytesWithOperation(size_t held_bytes) const {
  constexpr size_t kOperationBytes = 1024;  // About what a condition or a list of columns takes.
  constexpr size_t kUncounted = 64 << 10;   // A small transaction never fails for want of memory.
  // Rows are both in an operation and in the tail.
  const size_t bytes =
      (operation_count + 1) * kOperationBytes + 2 * (bytes_in_operations + held_bytes);
  return std::max(bytes, kUncounted) - kUncounted;
}

void TransactionState::Run(uint64_t table_id, Operation operation, const Context& context,
                           size_t held_bytes) {
  constexpr size_t kOperationsPerSweep = 32;
  memory.Resize(BytesWithOperation(held_bytes), "this transaction");
  ++operation_count;
  bytes_in_operations += held_bytes;
  TableChanges& change = ChangesOf(table_id);
  EditOwn([&](Snapshot& snapshot) {
    Table table = *snapshot.TableById(table_id);
    Preconditions preconditions = change.preconditions;
    operation(table, preconditions, context);
    snapshot.Put(std::move(table));
    change.operations.push_back(std::move(operation));
    change.preconditions = std::move(preconditions);
  });
  // Each DELETE may replace segments that the one before it wrote.
  if (operation_count % kOperationsPerSweep == 0) maintenance->NoteDeadFiles();
}

void TransactionState::Change(uint64_t table_id, Operation operation) {
  BeginChange(storage.context);
  Refreshed(table_id, storage.context);
  Run(table_id, std::move(operation), storage.context);
}

std::shared_ptr<const Table> TransactionState::Refreshed(uint64_t table_id,
                                                         const Context& context) {
  const auto refresh = [target = storage.Target()](Table& table, Preconditions&,
                                                   const Context& context) {
    Refresh(table, target, context);
  };
  Run(table_id, refresh, context);
  return own->TableById(table_id);
}

std::shared_ptr<const Table> TransactionState::WithRetention(uint64_t table_id,
                                                             const Context& context) {
  const std::shared_ptr<const Table> table = own->TableById(table_id);
  QUERN_CHECK(table != nullptr);
  if (!DependsOnClock(*table)) return table;
  const ClockReading clock = storage.ReadClock();
  if (!AreBoundsDue(*table, clock)) return table;
  const auto update = [clock](Table& each, Preconditions&, const Context& context) {
    UpdateBounds(each, clock, context);
  };
  Refreshed(table_id, context);
  Run(table_id, update, context);
  return own->TableById(table_id);
}

bool TransactionState::HoldsTooMuch() {
  size_t bytes = bytes_in_operations;
  for (const Pending& each : pending) bytes += each.rows.held_bytes();
  return bytes > storage.Target().memory / 4;
}

void TransactionState::Flush(const Context& context,
                             absl::FunctionRef<bool(const Pending&)> is_due) {
  const bool holds_too_much = HoldsTooMuch();
  VoidUnlessDone([&] {
    pending.remove_if([&](Pending& each) {
      if (!is_due(each)) return false;
      if (IsWorthSegments(each.rows) && !(each.has_key() && each.rows.IsDueForSegments()) &&
          (holds_too_much || !memory.TryResize(BytesWithOperation(each.rows.held_bytes())))) {
        each.rows.StartLoad();
      }
      if (each.has_key()) {
        RunKeyedAppend(each, context);
        return true;
      }
      Operation append = AppendOperation(each.rows, storage.Target(), context);
      Run(each.rows.table()->id, std::move(append), context, each.rows.held_bytes());
      return true;
    });
  });
}

PendingRows& TransactionState::PendingFor(const Table& table, const Context& context,
                                          std::optional<OnConflict> on_conflict) {
  RequireWritable();
  // One load at a time has all the memory that a transaction may take.
  Flush(context, [&, holds_too_much = HoldsTooMuch()](const Pending& each) {
    if (each.rows.table()->id == table.id) return each.on_conflict != on_conflict;
    return each.rows.is_load() || (holds_too_much && IsWorthSegments(each.rows));
  });
  for (Pending& each : pending) {
    if (each.rows.table()->id == table.id) return each.rows;
  }
  RequireSomeLayout(table);
  return pending
      .emplace_back(PendingRows(storage, WithRetention(table.id, context)), 0, on_conflict)
      .rows;
}

void TransactionState::ShowPending() {
  Flush(storage.context, [](const Pending& each) { return IsLoad(each) || each.has_key(); });
  if (view == nullptr) {
    view = own;
    for (Pending& each : pending) each.shown = 0;
  }
  for (Pending& each : pending) {
    const std::vector<Batch>& held = each.rows.held();
    if (each.shown == held.size()) continue;
    auto next = std::make_shared<Snapshot>(*std::exchange(view, nullptr));
    Table table = *next->TableById(each.rows.table()->id);
    for (; each.shown < held.size(); ++each.shown) table.tail.Append(held[each.shown]);
    AddEventTimes(table.event_times, each.rows.times());
    next->Put(std::move(table));
    view = std::move(next);
  }
}

bool TransactionState::Finish(std::span<const SourceAdvance> sources, const Context& context) {
  pending.remove_if(
      [](const Pending& each) { return !each.rows.is_load() && each.rows.held().empty(); });
  const bool only_appends = changes.empty() && own->views == views_at_start &&
                            duplicate_load.empty() && source_resets.empty() &&
                            snapshot_edits.empty();
  if (only_appends && pending.empty() && sources.empty()) return true;
  storage.CheckWritable();
  RequireValidAdvances(sources, source_resets);
  if (!only_appends) maintenance->BeforeAppend(Maintenance::kNoTable, context);
  struct Appended {
    uint64_t table_id;
    size_t rows;
    size_t bytes;
  };
  absl::InlinedVector<Appended, 1> appended;
  for (const Pending& each : pending) {
    const PendingRows& rows = each.rows;
    if (only_appends && !table_lock) maintenance->BeforeAppend(rows.table()->id, context);
    if (!rows.is_load())
      appended.push_back({rows.table()->id, rows.held_rows(), rows.held_bytes()});
  }

  // A repeat's keys are all there, which must not be taken for an error.
  if (!sources.empty() && std::ranges::any_of(pending, &Pending::has_key)) {
    storage.CatchUp();
    const Verdict verdict = ValidateSources(sources, *storage.Latest());
    if (verdict.kind == Verdict::Kind::kRepeat) return false;
    if (verdict.kind == Verdict::Kind::kConflict) Fail(ErrorCode::kConflict, verdict.reason);
  }
  SettleForCommit(context);
  Flush(context, IsLoad);
  // A few rows for one table can skip making a Commit, if the log allows it.
  const PendingRows* sole =
      only_appends && changes.empty() && pending.size() == 1 && !pending.front().has_key()
          ? &pending.front().rows
          : nullptr;
  const bool applied = (sole != nullptr && sources.empty() &&
                        storage.log->TryAppend(*sole->table(), sole->held(), sole->times())) ||
                       CommitEdits(sources, context);
  for (const Pending& each : pending) {
    if (each.settled) key_outcomes += each.settled->count;
  }
  std::vector<uint64_t> changed;
  for (const auto& [id, change] : changes) changed.push_back(id);
  // The files that only a dropped snapshot had are dead now.
  if (!snapshot_edits.empty() && snapshot_edits.back().basis)
    changed.push_back(Maintenance::kNoTable);
  Release();
  // A commit of only views or positions lengthens the log too.
  if (appended.empty() && changed.empty()) appended.push_back({Maintenance::kNoTable});
  for (const auto& [id, rows, bytes] : appended) maintenance->AfterAppend(id, rows, bytes);
  for (const uint64_t id : changed) maintenance->AfterChange(id);
  return applied;
}

bool TransactionState::CommitEdits(std::span<const SourceAdvance> sources, const Context& context) {
  constexpr int kMostAttempts = 16;
  if (!duplicate_load.empty()) {
    if (ValidateSources(sources, *storage.Latest()).kind == Verdict::Kind::kRepeat) return false;
    Fail(ErrorCode::kConflict, "table ", Quoted(duplicate_load),
         " already has these staged rows; nothing was changed");
  }
  TableLocks& locks = maintenance->locks();
  Hold load_lock;
  for (int attempt = 1;; ++attempt) {
    const Commit commit = MakeCommit(sources);
    for (const auto& [id, table] : commit.tables) {
      // Like an UPDATE, a stream of replacements must leave sealing and compaction their turns.
      if (IsKeyedAppend(table) && table.edit.summary.deletes && !table_lock && !load_lock)
        table_lock = maintenance->LockForRewrite(id, context);
      // Taken and released at once: it lets a transaction that holds kLoad for a redo go first.
      if ((table.edit.summary.changes_segments || IsKeyedAppend(table)) && !load_lock)
        locks.Acquire({id}, TableLocks::kLoad, context);
    }
    const Verdict verdict = TryCommit(storage, commit, context);
    if (!IsStaleOrThrow(verdict)) return verdict.kind == Verdict::Kind::kValid;

    Flush(context, IsAnyRows);
    // A redo may take as long as the transaction did. If one was not enough, the next has the
    // tables to itself, as far as this process goes.
    if (attempt == 2) {
      std::vector<uint64_t> ids;
      for (const auto& [id, table] : commit.tables) ids.push_back(id);
      if (!table_lock) table_lock = locks.Acquire(ids, TableLocks::kRewrite, context);
      load_lock = locks.Acquire(ids, TableLocks::kLoad, context);
    }
    const SnapshotPtr latest = storage.Latest();
    for (const auto& [id, table] : commit.tables) {
      if (!IsStaleOrThrow(Validate(table, *latest))) continue;
      // Appends never conflict. One is stale only because another has gone through.
      if (attempt >= kMostAttempts && !IsKeyedAppend(table))
        FailConflict(table.preconditions.basis->name, "kept changing");
      Redo(id, *latest, context);
    }
  }
}

Commit TransactionState::MakeCommit(std::span<const SourceAdvance> sources) const {
  Commit commit = {.sources = {sources.begin(), sources.end()},
                   .source_resets = source_resets,
                   .snapshots = snapshot_edits,
                   .restored_snapshots = restored_snapshots};
  for (const auto& [id, change] : changes) {
    const std::shared_ptr<const Table>& basis = change.preconditions.basis;
    const std::shared_ptr<const Table> table = own->TableById(id);
    TableCommit& each = commit.tables[id] = {change.preconditions, {}, table == nullptr};
    if (table != nullptr)
      each.edit = basis ? EditBetween(*basis, table) : TableEdit{.definition = table};
  }
  // Pending rows go straight into the edit. Adding them to `own` first would copy part of the tail.
  for (const auto& [rows, shown, on_conflict, settled] : pending) {
    const uint64_t id = rows.table()->id;
    const auto [place, is_new] = commit.tables.try_emplace(id);
    if (is_new) place->second.preconditions.basis = settled ? own->TableById(id) : rows.table();
    if (settled) RelyOnKeys(*settled, place->second.preconditions);
    const std::vector<Batch>& added = settled ? settled->kept : rows.held();
    const TimeSpans& times = settled ? settled->times : rows.times();
    if (added.empty()) continue;
    TableEdit& edit = place->second.edit;
    edit.tail_rows.insert(edit.tail_rows.end(), added.begin(), added.end());
    edit.added_times = Unite(times, edit.added_times);
    edit.summary.earliest = std::min(edit.summary.earliest, times.front().from);
  }
  if (own->views != views_at_start) {
    commit.dropped_views = ViewsApartFrom(*own->views, *views_at_start);
    commit.added_views = ViewsApartFrom(*views_at_start, *own->views);
  }
  commit.is_write = !commit.tables.empty() || own->views != views_at_start || !sources.empty() ||
                    !source_resets.empty();
  return commit;
}

void TransactionState::Redo(uint64_t table_id, const Snapshot& latest, const Context& context) {
  auto& [preconditions, operations] = changes.at(table_id);
  const std::shared_ptr<const Table> basis = latest.TableById(table_id);
  Table table = *basis;
  if (preconditions.same_definition)
    DropOtherAutomaticRollups(table, LayoutIds(*preconditions.basis));
  preconditions = {.basis = basis, .writes_at_start = preconditions.writes_at_start};
  try {
    for (Operation& operation : operations) operation(table, preconditions, context);
  } catch (const Error& error) {
    // Each operation was valid where the transaction began.
    const ErrorCode code = error.code();
    if (code != ErrorCode::kInvalid && code != ErrorCode::kData &&
        code != ErrorCode::kNotAnswerable) {
      throw;
    }
    Fail(ErrorCode::kConflict,
         "another commit got in the way, and nothing was changed: ", error.what());
  }
  EditOwn([&](Snapshot& snapshot) {
    snapshot.Erase(table_id);
    snapshot.Put(std::move(table));
  });
}

void TransactionState::Release() {
  phase = Phase::kOver;
  pending.clear();
  changes.clear();
  snapshot_edits.clear();
  restored_snapshots.clear();
  own = view = nullptr;
  key_spill = nullptr;
  table_lock = nullptr;
  memory.TryResize(0);
}

}  // namespace quern::internal
