#include "transaction/draft.h"

#include <set>

#include "base/error.h"
#include "catalog/coverage.h"
#include "change/retention.h"
#include "ingest/event_checks.h"

namespace quern::internal {
namespace {

void RequireValidAdvances(std::span<const SourceAdvance> sources) {
  std::set<std::string_view> seen;
  bool moves = sources.empty();
  for (const SourceAdvance& advance : sources) {
    if (!seen.insert(advance.source).second) {
      Fail(ErrorCode::kInvalid, "source ", Quoted(advance.source), " is named twice in one commit");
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

// Fewer rows take no more memory than the step that would name their segments.
bool IsWorthSegments(const PendingRows& rows) { return rows.held_bytes() > size_t{16} << 10; }

}  // namespace

void Draft::RequireOpen() const {
  if (phase == Phase::kOver) Fail(ErrorCode::kInvalid, "the transaction is over");
  if (phase == Phase::kVoid) {
    Fail(ErrorCode::kInvalid, "a write failed half way, so the transaction is void; ROLLBACK");
  }
}

void Draft::RequireWritable() const {
  engine.CheckWritable();
  RequireOpen();
}

void Draft::AtRisk(absl::FunctionRef<void()> work) {
  phase = Phase::kVoid;
  work();
  phase = Phase::kOpen;
}

void Draft::Take(Step step, const Context& context) {
  auto next = std::make_shared<Snapshot>(*stepped);
  step(*next, context);
  steps.push_back(std::move(step));
  stepped = std::move(next);
  view = nullptr;
}

bool Draft::HoldsTooMuch() {
  size_t bytes = bytes_in_steps;
  for (const Pending& each : pending) bytes += each.rows.held_bytes();
  return bytes > engine.Target().memory / 4;
}

void Draft::Settle(const Context& context) {
  Settle(context, [](const PendingRows&) { return true; });
}

void Draft::Settle(const Context& context, absl::FunctionRef<bool(const PendingRows&)> is_due) {
  const bool holds_too_much = HoldsTooMuch();
  AtRisk([&] {
    pending.remove_if([&](Pending& each) {
      if (!is_due(each.rows)) return false;
      if (holds_too_much && IsWorthSegments(each.rows)) each.rows.StartLoad();
      Take(AppendStep(each.rows, context), context);
      bytes_in_steps += each.rows.held_bytes();
      return true;
    });
  });
}

void Draft::Change(Step step) {
  RequireWritable();
  Settle(engine.context);
  Take(std::move(step), engine.context);
}

std::shared_ptr<const Table> Draft::BeginRewrite(const Table& basis, const Context& context) {
  RequireWritable();
  Settle(context);
  return WithRetention(basis.id, context);
}

std::shared_ptr<const Table> Draft::WithRetention(uint64_t table_id, const Context& context) {
  const std::shared_ptr<const Table> table = stepped->TableById(table_id);
  QUERN_CHECK(table != nullptr);
  if (!DependsOnClock(*table)) return table;
  const ClockReading clock = engine.ReadClock();
  if (!AreBoundsDue(*table, clock)) return table;
  auto update = [clock](Table& each, const Context& context) {
    UpdateBounds(each, clock, context);
  };
  Take(TableStep(*table, update), context);
  return stepped->TableById(table_id);
}

PendingRows& Draft::PendingFor(const Table& table, const Context& context) {
  RequireWritable();
  // One load at a time has all the memory that a transaction may take.
  Settle(context, [&, holds_too_much = HoldsTooMuch()](const PendingRows& rows) {
    return rows.table()->id != table.id &&
           (rows.is_load() || (holds_too_much && IsWorthSegments(rows)));
  });
  for (Pending& each : pending) {
    if (each.rows.table()->id == table.id) return each.rows;
  }
  RequireSomeLayout(table);
  return pending.emplace_back(PendingRows(engine, WithRetention(table.id, context))).rows;
}

void Draft::ShowPending() {
  if (view == nullptr) {
    view = stepped;
    for (Pending& each : pending) each.shown = 0;
  }
  for (Pending& each : pending) {
    const std::vector<Batch>& held = each.rows.held();
    if (each.shown == held.size()) continue;
    const SnapshotPtr shown = std::exchange(view, nullptr);
    auto next = std::make_shared<Snapshot>(*shown);
    Table table = *next->TableById(each.rows.table()->id);
    for (; each.shown < held.size(); ++each.shown) table.tail.Append(held[each.shown]);
    AddEventTimes(table.event_times, each.rows.times());
    next->Put(std::move(table));
    view = std::move(next);
  }
}

bool Draft::Commit(std::span<const SourceAdvance> sources, const Context& context) {
  pending.remove_if(
      [](const Pending& each) { return !each.rows.is_load() && each.rows.held().empty(); });
  if (steps.empty() && pending.empty() && sources.empty()) return true;
  engine.CheckWritable();
  RequireValidAdvances(sources);

  bool only_tails = steps.empty();
  size_t rows = 0;
  size_t bytes = 0;
  for (const Pending& each : pending) {
    only_tails &= !each.rows.is_load();
    rows += each.rows.held_rows();
    bytes += each.rows.held_bytes();
    if (steps.empty() && !pause) engine.upkeep->BeforeAppend(each.rows.table()->id, context);
  }
  const PendingRows* sole = only_tails && pending.size() == 1 ? &pending.front().rows : nullptr;
  const bool applied = (sole != nullptr && sources.empty() &&
                        engine.journal->TryAppend(*sole->table(), sole->held(), sole->times())) ||
                       Replay(sources, context);
  Forget();
  if (only_tails) {
    engine.upkeep->AfterAppend(rows, bytes);
  } else {
    engine.upkeep->AfterChange();
  }
  return applied;
}

bool Draft::Replay(std::span<const SourceAdvance> sources, const Context& context) {
  for (Pending& each : pending) steps.push_back(AppendStep(each.rows, context));
  bool applied = false;
  engine.journal->Commit([&](Snapshot& snapshot) {
    context.CheckCancelled();
    applied = AdvanceSources(sources, snapshot);
    if (!applied) return;
    try {
      for (const Step& step : steps) step(snapshot, context);
    } catch (const Error& error) {
      // Each step was valid where the transaction began.
      const ErrorCode code = error.code();
      if (code != ErrorCode::kInvalid && code != ErrorCode::kData &&
          code != ErrorCode::kNotAnswerable)
        throw;
      Fail(ErrorCode::kConflict,
           "another commit got in the way, and nothing was changed: ", error.what());
    }
    snapshot.next_id = std::max<uint64_t>(snapshot.next_id, engine.next_id);
    engine.RecordClock(snapshot);
  });
  return applied;
}

void Draft::Forget() {
  pending.clear();
  steps.clear();
  stepped = view = nullptr;
  pause = nullptr;
}

}  // namespace quern::internal
