#include "write/transaction.h"

#include <algorithm>
#include <list>
#include <set>

#include "base/error.h"
#include "catalog/layouts.h"
#include "write/admission.h"
#include "write/alter.h"
#include "write/history.h"
#include "write/retention.h"
#include "write/staged.h"
#include "write/steps.h"
#include "write/table_query.h"

namespace quern::internal {
namespace {

void RequireFreeName(const Snapshot& snapshot, std::string_view name) {
  if (!snapshot.HasName(name)) return;
  Fail(ErrorCode::kInvalid, "a table, rollup or view named ", Quoted(name), " already exists");
}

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

void EditViews(Snapshot& snapshot, absl::FunctionRef<void(std::vector<View>&)> edit) {
  auto views = std::make_shared<std::vector<View>>(*snapshot.views);
  edit(*views);
  snapshot.views = std::move(views);
}

}  // namespace

struct Transaction::Impl {
  enum class Phase { kOpen, kVoid, kOver };

  struct Pending {
    PendingRows rows;
    size_t shown = 0;  // How many of its batches `view` has.
  };

  void RequireOpen() const {
    if (phase == Phase::kOver) Fail(ErrorCode::kInvalid, "the transaction is over");
    if (phase == Phase::kVoid) {
      Fail(ErrorCode::kInvalid, "a write failed half way, so the transaction is void; ROLLBACK");
    }
  }

  void RequireWritable() const {
    engine.CheckWritable();
    RequireOpen();
  }

  // For work that cannot be taken back: the transaction is void unless it ends well.
  void AtRisk(absl::FunctionRef<void()> work) {
    phase = Phase::kVoid;
    work();
    phase = Phase::kOpen;
  }

  void Take(Step step, const Context& context) {
    auto next = std::make_shared<Snapshot>(*draft);
    step(*next, context);
    steps.push_back(std::move(step));
    draft = std::move(next);
    view = nullptr;
  }

  // Whether the rows that it holds for the log, over all tables and steps, are too many.
  bool HoldsTooMuch() {
    size_t bytes = bytes_in_steps;
    for (const Pending& each : pending) bytes += each.rows.held_bytes();
    return bytes > engine.Target().memory / 4;
  }

  // Turns appended rows into steps, since the next step may depend on them.
  void Settle(const Context& context) {
    Settle(context, [](const PendingRows&) { return true; });
  }

  void Settle(const Context& context, absl::FunctionRef<bool(const PendingRows&)> is_due) {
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

  void Change(Step step) {
    RequireWritable();
    Settle(engine.context);
    Take(std::move(step), engine.context);
  }

  // Readies a change that depends on where the table's rows are, and returns the table.
  std::shared_ptr<const Table> BeginRewrite(const Table& basis, const Context& context) {
    RequireWritable();
    Settle(context);
    return WithRetention(basis.id, context);
  }

  // The table, with its bounds where the clock puts them.
  std::shared_ptr<const Table> WithRetention(uint64_t table_id, const Context& context) {
    const std::shared_ptr<const Table> table = draft->TableById(table_id);
    QUERN_CHECK(table != nullptr);
    if (!HasRetention(*table)) return table;
    const int64_t now = engine.Now();
    if (!IsRetentionDue(*table, now)) return table;
    Take(TableStep(*table, [now](Table& each, const Context&) { ApplyRetention(each, now); }),
         context);
    return draft->TableById(table_id);
  }

  PendingRows& PendingFor(const Table& table, const Context& context) {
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

  // Small appends stay pending, so that many of them still add up to a load.
  void ShowPending() {
    if (view == nullptr) {
      view = draft;
      for (Pending& each : pending) each.shown = 0;
    }
    for (Pending& each : pending) {
      const std::vector<Batch>& held = each.rows.held();
      if (each.shown == held.size()) continue;
      const SnapshotPtr shown = std::exchange(view, nullptr);
      auto next = std::make_shared<Snapshot>(*shown);
      Table table = *next->TableById(each.rows.table()->id);
      for (; each.shown < held.size(); ++each.shown) table.tail.Append(held[each.shown]);
      next->Put(std::move(table));
      view = std::move(next);
    }
  }

  bool Commit(std::span<const SourceAdvance> sources, const Context& context) {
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
                          engine.journal->TryAppend(*sole->table(), sole->held(), sole->until())) ||
                         Replay(sources, context);
    Forget();
    if (only_tails) {
      engine.upkeep->AfterAppend(rows, bytes);
    } else {
      engine.upkeep->AfterChange();
    }
    return applied;
  }

  bool Replay(std::span<const SourceAdvance> sources, const Context& context) {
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
    });
    return applied;
  }

  // Lets go of every file, so that upkeep can remove those that are dead.
  void Forget() {
    pending.clear();
    steps.clear();
    draft = view = nullptr;
    pause = nullptr;
  }

  EngineParts& engine;
  const Scope scope;
  SnapshotPtr draft;  // What it began with, after `steps`.
  SnapshotPtr view;   // That, with the pending rows. Null if it has to be made again.
  std::vector<Step> steps;
  size_t bytes_in_steps = 0;   // Of rows for the log.
  std::list<Pending> pending;  // They come after the steps.
  std::unique_ptr<Upkeep::Pause> pause;
  Phase phase = Phase::kOpen;
};

Transaction::Transaction(EngineParts& engine, Scope scope)
    : impl_(std::make_unique<Impl>(engine, scope)) {
  const bool lax = scope == Scope::kAppend && engine.journal;
  if (!lax) engine.CatchUp();
  impl_->draft = lax ? engine.journal->LatestDefinitions() : engine.Latest();
}

Transaction::~Transaction() {
  // Segments take the cache's lock as they go, which may have been held at a fork.
  if (impl_->draft != nullptr && impl_->engine.InForkedChild()) std::ignore = impl_.release();
}

void Transaction::AwaitRewrites() {
  impl_->RequireWritable();
  if (impl_->scope != Scope::kStatement) return;
  QUERN_CHECK(impl_->pause == nullptr && impl_->steps.empty() && impl_->pending.empty());
  impl_->pause = impl_->engine.upkeep->Hold();
  impl_->draft = impl_->engine.Latest();
  impl_->view = nullptr;
}

SnapshotPtr Transaction::snapshot() {
  impl_->engine.CheckUsable();
  impl_->RequireOpen();
  impl_->Settle(impl_->engine.context, [](const PendingRows& rows) { return rows.is_load(); });
  impl_->ShowPending();
  return impl_->view;
}

std::shared_ptr<const Table> Transaction::FindTable(std::string_view name) {
  impl_->RequireOpen();
  return impl_->draft->GetTable(name);
}

std::shared_ptr<const Table> Transaction::TableById(uint64_t id) {
  impl_->RequireOpen();
  return impl_->draft->TableById(id);
}

RollupOfTable Transaction::FindRollup(std::string_view name) {
  impl_->RequireOpen();
  return impl_->draft->FindRollup(name);
}

bool Transaction::is_void() const { return impl_->phase == Impl::Phase::kVoid; }

WriteCount Transaction::Append(const Table& table, Batch batch, const Context& context) {
  PendingRows& rows = impl_->PendingFor(table, context);
  const WriteCount count = rows.Hold(std::move(batch), context);
  impl_->AtRisk([&] { rows.MoveOnIfFull(context); });
  return count;
}

WriteCount Transaction::Append(const Table& table, Source& rows, const Context& context) {
  PendingRows& pending = impl_->PendingFor(table, context);
  WriteCount count;
  impl_->AtRisk([&] { count = pending.Add(rows, context); });
  return count;
}

WriteCount Transaction::AppendHistory(const Table& table, const Rollup& rollup, Source& rows,
                                      const Context& context) {
  const std::shared_ptr<const Table> basis = impl_->BeginRewrite(table, context);
  PlannedHistory planned = HistoryStep(impl_->engine, *basis, rollup, rows, context);
  if (planned.step) impl_->Take(std::move(planned.step), context);
  return {planned.rows, planned.expired};
}

void Transaction::CheckMayStage() const {
  if (impl_->engine.store->is_remote()) return;
  Fail(ErrorCode::kUnsupported,
       "rows can be staged only in a database on S3, since a folder has one writer");
}

Table Transaction::Stage(const Context& context) {
  QUERN_CHECK(impl_->pending.size() == 1);
  std::list<Impl::Pending> pending = std::exchange(impl_->pending, {});
  return StageRows(pending.front().rows, context);
}

void Transaction::AppendStaged(const Table& staged, const Context& context) {
  impl_->RequireWritable();
  impl_->Settle(context);
  if (HasStagedRows(*impl_->draft, staged)) {
    // It is for the commit to refuse, unless its sources show it to be a repeat.
    impl_->steps.push_back(StagedStep(staged));
    return;
  }
  RequireStagedFiles(staged);
  // Whoever staged them did so too, and left out what had expired.
  if (impl_->draft->TableById(staged.id) != nullptr) impl_->WithRetention(staged.id, context);
  impl_->Take(StagedStep(staged), context);
}

WriteCount Transaction::Delete(const Table& table, const ExprPtr& where, const Context& context) {
  PlannedDelete planned =
      DeleteStep(impl_->engine, impl_->BeginRewrite(table, context), where, context);
  if (planned.step) impl_->Take(std::move(planned.step), context);
  if (impl_->scope == Scope::kExplicit) {
    impl_->AtRisk([&] {
      impl_->Take(NotReplacedStep(impl_->engine, *impl_->draft->TableById(table.id), where),
                  context);
    });
  }
  return {.rows = planned.rows};
}

WriteCount Transaction::Update(const Table& table, const ExprPtr& where,
                               std::span<const ExprPtr> values, const Context& context) {
  const std::shared_ptr<const Table> before = impl_->BeginRewrite(table, context);
  const SourcePtr updated = SelectEvents(before, where, values);
  PlannedDelete planned = DeleteStep(impl_->engine, before, where, context);
  if (!planned.step) return {};
  // The new rows are made first, so that a bad value leaves the transaction as it was.
  std::list<Impl::Pending> added;
  const WriteCount count =
      added.emplace_back(PendingRows(impl_->engine, before)).rows.Add(*updated, context);
  impl_->Take(std::move(planned.step), context);
  impl_->pending.splice(impl_->pending.end(), added);
  return count;
}

void Transaction::CreateTable(Table table) {
  table.id = impl_->engine.NewId();
  for (const TableColumn& column : table.columns) {
    table.next_column_id = std::max(table.next_column_id, column.stored.id + 1);
  }
  if (!table.keep_events) table.events.complete_from = kEndOfTime;
  if (HasRetention(table)) ApplyRetention(table, impl_->engine.Now());
  impl_->Change([table = std::move(table)](Snapshot& snapshot, const Context& /*context*/) {
    RequireFreeName(snapshot, table.name);
    snapshot.Put(table);
  });
}

void Transaction::CreateRollup(const Table& table, Rollup rollup, const Context& context) {
  const std::shared_ptr<const Table> basis = impl_->BeginRewrite(table, context);
  rollup.id = impl_->engine.NewId();
  const std::string name = rollup.name;
  impl_->Take(
      [name, add = AddRollupStep(impl_->engine, *basis, std::move(rollup))](
          Snapshot& snapshot, const Context& context) {
        RequireFreeName(snapshot, name);
        add(snapshot, context);
      },
      context);
}

void Transaction::CreateView(View view) {
  impl_->Change([view = std::move(view)](Snapshot& snapshot, const Context& /*context*/) {
    RequireFreeName(snapshot, view.name);
    EditViews(snapshot, [&](std::vector<View>& views) { views.push_back(view); });
  });
}

void Transaction::DropTable(const Table& table) {
  impl_->Change([id = table.id](Snapshot& snapshot, const Context&) { snapshot.Erase(id); });
}

void Transaction::DropRollup(const Table& table, const Rollup& rollup, bool force) {
  impl_->Change(DefinitionStep(table, [id = rollup.id, force](Table& changed, const Context&) {
    alter::DropRollup(changed, id, force);
  }));
}

void Transaction::DropView(std::string_view name) {
  impl_->Change([name = std::string(name)](Snapshot& snapshot, const Context& /*context*/) {
    const View dropped = snapshot.GetView(name);
    EditViews(snapshot, [&](std::vector<View>& views) { std::erase(views, dropped); });
  });
}

void Transaction::Rename(std::string_view name, std::string to) {
  impl_->RequireWritable();
  const Snapshot& draft = *impl_->draft;
  Step rename;
  if (const RollupOfTable found = draft.FindRollup(name); found.table != nullptr) {
    rename =
        DefinitionStep(*found.table, [id = found.rollup->id, to](Table& table, const Context&) {
          for (Rollup& rollup : table.rollups) {
            if (rollup.id == id) rollup.name = to;
          }
        });
  } else if (draft.FindView(name) == nullptr) {
    rename = DefinitionStep(*draft.GetTable(name),
                            [to](Table& table, const Context&) { table.name = to; });
  } else {
    rename = [from = std::string(name), to](Snapshot& snapshot, const Context& /*context*/) {
      const size_t position = &snapshot.GetView(from) - snapshot.views->data();
      EditViews(snapshot, [&](std::vector<View>& views) { views[position].name = to; });
    };
  }
  const bool only_case = SameName(name, to);
  impl_->Change(
      [only_case, to = std::move(to), rename](Snapshot& snapshot, const Context& context) {
        if (!only_case) RequireFreeName(snapshot, to);
        rename(snapshot, context);
      });
}

void Transaction::Redefine(const Table& changed) {
  impl_->Change(
      DefinitionStep(changed, [changed, now = impl_->engine.Now()](Table& table, const Context&) {
        alter::Redefine(table, changed);
        ApplyRetention(table, now);
      }));
}

void Transaction::AddColumn(const Table& table, TableColumn column) {
  impl_->Change(
      DefinitionStep(table, [column = std::move(column)](Table& changed, const Context& context) {
        alter::AddColumn(changed, column, context);
      }));
}

void Transaction::DropColumn(const Table& table, ColumnId column) {
  impl_->Change(DefinitionStep(table, [column](Table& changed, const Context& context) {
    alter::DropColumn(changed, column, context);
  }));
}

void Transaction::SetColumnType(const Table& table, ColumnId column, Type type) {
  impl_->Change(DefinitionStep(table, [column, type](Table& changed, const Context& context) {
    alter::SetColumnType(changed, column, type, context);
  }));
}

void Transaction::DropEventsBefore(const Table& table, int64_t time) {
  if (!table.time) {
    Fail(ErrorCode::kInvalid, "table ", Quoted(table.name),
         " has no time column, which PARTITION BY would name; use DELETE");
  }
  impl_->Change(
      TableStep(table, [bound = table.time->grain.Floor(time)](Table& changed, const Context&) {
        AdvanceEventsBound(changed, bound);
      }));
}

bool Transaction::Commit(std::span<const SourceAdvance> sources, const Context& context) {
  impl_->engine.CheckUsable();
  try {
    impl_->RequireOpen();
    impl_->phase = Impl::Phase::kOver;
    const bool applied = impl_->Commit(sources, context);
    impl_->Forget();
    return applied;
  } catch (...) {
    impl_->phase = Impl::Phase::kOver;
    impl_->Forget();
    throw;
  }
}

}  // namespace quern::internal
