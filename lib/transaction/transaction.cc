#include "transaction/transaction.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/bound_repair.h"
#include "change/retention.h"
#include "change/table_query.h"
#include "transaction/draft.h"
#include "transaction/drop.h"
#include "transaction/history.h"
#include "transaction/rebuild.h"
#include "transaction/staged.h"

namespace quern::internal {
namespace {

void RequireFreeName(const Snapshot& snapshot, std::string_view name) {
  if (!snapshot.HasName(name)) return;
  Fail(ErrorCode::kInvalid, "a table, rollup or view named ", Quoted(name), " already exists");
}

void EditViews(Snapshot& snapshot, absl::FunctionRef<void(std::vector<View>&)> edit) {
  auto views = std::make_shared<std::vector<View>>(*snapshot.views);
  edit(*views);
  snapshot.views = std::move(views);
}

// Comes before a step that removes a table's events before `bound`.
void GuardDroppedRollups(Draft& draft, uint64_t table_id, int64_t bound) {
  if (std::ranges::count(draft.tables_with_drops, table_id) == 0) return;
  draft.RequireWritable();
  draft.Settle(draft.engine.context);
  draft.Change(
      RequireUnchangedEventsStep(draft.stepped->TableById(table_id), bound, draft.created_rollups));
}

}  // namespace

Transaction::Transaction(EngineParts& engine, Scope scope)
    : draft_(std::make_unique<Draft>(engine, scope)) {
  const bool lax = scope == Scope::kAppend && engine.journal;
  if (!lax) engine.CatchUp();
  draft_->stepped = lax ? engine.journal->LatestDefinitions() : engine.Latest();
}

Transaction::~Transaction() {
  // Segments take the cache's lock as they go, which may have been held at a fork.
  if (draft_->stepped != nullptr && draft_->engine.InForkedChild()) std::ignore = draft_.release();
}

void Transaction::AwaitRewrites(const Context& context) {
  draft_->RequireWritable();
  if (draft_->scope != Scope::kStatement) return;
  QUERN_CHECK(draft_->pause == nullptr && draft_->steps.empty() && draft_->pending.empty());
  draft_->pause = draft_->engine.upkeep->Hold(context);
  draft_->stepped = draft_->engine.Latest();
  draft_->view = nullptr;
}

SnapshotPtr Transaction::snapshot() {
  draft_->engine.CheckUsable();
  draft_->RequireOpen();
  draft_->Settle(draft_->engine.context, [](const PendingRows& rows) { return rows.is_load(); });
  draft_->ShowPending();
  return draft_->view;
}

std::shared_ptr<const Table> Transaction::FindTable(std::string_view name) {
  draft_->RequireOpen();
  return draft_->stepped->GetTable(name);
}

std::shared_ptr<const Table> Transaction::TableById(uint64_t id) {
  draft_->RequireOpen();
  return draft_->stepped->TableById(id);
}

RollupOfTable Transaction::FindRollup(std::string_view name) {
  draft_->RequireOpen();
  return draft_->stepped->FindRollup(name);
}

bool Transaction::is_void() const { return draft_->phase == Draft::Phase::kVoid; }

WriteCount Transaction::Append(const Table& table, Batch batch, const Context& context) {
  PendingRows& rows = draft_->PendingFor(table, context);
  const WriteCount count = rows.Hold(std::move(batch), context);
  draft_->AtRisk([&] { rows.MoveOnIfFull(context); });
  return count;
}

WriteCount Transaction::Append(const Table& table, Source& rows, const Context& context) {
  PendingRows& pending = draft_->PendingFor(table, context);
  WriteCount count;
  draft_->AtRisk([&] { count = pending.Add(rows, context); });
  return count;
}

WriteCount Transaction::AppendHistory(const Table& table, const Rollup& rollup, Source& rows,
                                      const Context& context) {
  const std::shared_ptr<const Table> basis = draft_->BeginRewrite(table, context);
  PlannedHistory planned = HistoryStep(draft_->engine, *basis, rollup, rows, context);
  if (planned.step) draft_->Take(std::move(planned.step), context);
  return {planned.rows, planned.expired};
}

void Transaction::CheckMayStage() const {
  if (draft_->engine.store->is_remote()) return;
  Fail(ErrorCode::kUnsupported,
       "rows can be staged only in a database on S3, since a folder has one writer");
}

Table Transaction::Stage(const Context& context) {
  QUERN_CHECK(draft_->pending.size() == 1);
  std::list<Draft::Pending> pending = std::exchange(draft_->pending, {});
  return StageRows(pending.front().rows, context);
}

void Transaction::AppendStaged(const Table& staged, const Context& context) {
  draft_->RequireWritable();
  draft_->Settle(context);
  if (HasStagedRows(*draft_->stepped, staged)) {
    // It is for the commit to refuse, unless its sources show it to be a repeat.
    draft_->steps.push_back(StagedStep(staged));
    return;
  }
  RequireStagedFiles(staged);
  // Whoever staged them did so too, and left out what had expired.
  if (draft_->stepped->TableById(staged.id) != nullptr) draft_->WithRetention(staged.id, context);
  draft_->Take(StagedStep(staged), context);
}

WriteCount Transaction::Delete(const Table& table, const ExprPtr& where, const Context& context) {
  PlannedDelete planned =
      DeleteStep(draft_->engine, draft_->BeginRewrite(table, context), where, context);
  if (planned.step) draft_->Take(std::move(planned.step), context);
  if (draft_->scope == Scope::kExplicit) {
    draft_->AtRisk([&] {
      draft_->Take(NotReplacedStep(draft_->engine, *draft_->stepped->TableById(table.id), where),
                   context);
    });
  }
  return {.rows = planned.rows};
}

WriteCount Transaction::Update(const Table& table, const ExprPtr& where,
                               std::span<const ExprPtr> values, const Context& context) {
  const std::shared_ptr<const Table> before = draft_->BeginRewrite(table, context);
  const SourcePtr updated = SelectEvents(before, where, values);
  PlannedDelete planned = DeleteStep(draft_->engine, before, where, context);
  if (!planned.step) return {};
  // The new rows are made first, so that a bad value leaves the transaction as it was.
  std::list<Draft::Pending> added;
  const WriteCount count =
      added.emplace_back(PendingRows(draft_->engine, before)).rows.Add(*updated, context);
  draft_->Take(std::move(planned.step), context);
  draft_->pending.splice(draft_->pending.end(), added);
  return count;
}

void Transaction::CreateTable(Table table) {
  table.id = draft_->engine.NewId();
  for (const TableColumn& column : table.columns) {
    table.next_column_id = std::max(table.next_column_id, column.stored.id + 1);
  }
  if (!table.keep_events) table.events.complete_from = kEndOfTime;
  if (HasRetention(table)) ApplyRetention(table, draft_->engine.ReadClock().expiry);
  draft_->Change([table = std::move(table)](Snapshot& snapshot, const Context& /*context*/) {
    RequireFreeName(snapshot, table.name);
    snapshot.Put(table);
  });
}

void Transaction::CreateRollup(const Table& table, Rollup rollup, const Context& context) {
  const std::shared_ptr<const Table> basis = draft_->BeginRewrite(table, context);
  rollup.id = draft_->engine.NewId();
  draft_->created_rollups.push_back(rollup.id);
  const std::string name = rollup.name;
  draft_->Take(
      [name, add = AddRollupStep(draft_->engine, *basis, std::move(rollup))](
          Snapshot& snapshot, const Context& context) {
        RequireFreeName(snapshot, name);
        add(snapshot, context);
      },
      context);
}

void Transaction::CreateView(View view) {
  draft_->Change([view = std::move(view)](Snapshot& snapshot, const Context& /*context*/) {
    RequireFreeName(snapshot, view.name);
    EditViews(snapshot, [&](std::vector<View>& views) { views.push_back(view); });
  });
}

void Transaction::DropTable(const Table& table, bool may_be_copied) {
  if (may_be_copied || draft_->scope == Scope::kExplicit) {
    return draft_->Change(
        DropUnchangedTableStep(draft_->BeginRewrite(table, draft_->engine.context)));
  }
  draft_->Change([id = table.id](Snapshot& snapshot, const Context&) { snapshot.Erase(id); });
}

void Transaction::DropRollup(const Table& table, const Rollup& rollup, bool force) {
  if (!rollup.automatic) draft_->tables_with_drops.push_back(table.id);
  // Without FORCE, the commit checks again that the events hold all that the rollup does.
  if (force && draft_->scope == Scope::kExplicit) {
    const std::shared_ptr<const Table> basis = draft_->BeginRewrite(table, draft_->engine.context);
    return draft_->Change(DropUnchangedRollupStep(basis, rollup.id, draft_->created_rollups));
  }
  draft_->Change(
      DefinitionStep(table, [id = rollup.id, force](Table& changed, const Context& context) {
        alter::DropRollup(changed, id, force, context);
      }));
}

void Transaction::DropView(std::string_view name) {
  draft_->Change([name = std::string(name)](Snapshot& snapshot, const Context& /*context*/) {
    const View dropped = snapshot.GetView(name);
    EditViews(snapshot, [&](std::vector<View>& views) { std::erase(views, dropped); });
  });
}

void Transaction::Rename(std::string_view name, std::string to) {
  draft_->RequireWritable();
  const Snapshot& current = *draft_->stepped;
  Step rename;
  if (const RollupOfTable found = current.FindRollup(name); found.table != nullptr) {
    rename =
        DefinitionStep(*found.table, [id = found.rollup->id, to](Table& table, const Context&) {
          for (Rollup& rollup : table.rollups) {
            if (rollup.id == id) rollup.name = to;
          }
        });
  } else if (current.FindView(name) == nullptr) {
    rename = DefinitionStep(*current.GetTable(name),
                            [to](Table& table, const Context&) { table.name = to; });
  } else {
    rename = [from = std::string(name), to](Snapshot& snapshot, const Context& /*context*/) {
      const size_t position = &snapshot.GetView(from) - snapshot.views->data();
      EditViews(snapshot, [&](std::vector<View>& views) { views[position].name = to; });
    };
  }
  const bool only_case = SameName(name, to);
  draft_->Change(
      [only_case, to = std::move(to), rename](Snapshot& snapshot, const Context& context) {
        if (!only_case) RequireFreeName(snapshot, to);
        rename(snapshot, context);
      });
}

void Transaction::Redefine(const Table& changed, bool force) {
  const ClockReading clock = draft_->engine.ReadClock();
  if (!changed.keep_events) GuardDroppedRollups(*draft_, changed.id, kEndOfTime);
  draft_->Change(DefinitionStep(changed, [=](Table& table, const Context& context) {
    if (!force) {
      // While the clock is in doubt, some rows would go at once, and others when it proves right.
      const int64_t latest = std::max(clock.now, clock.confirmed);
      alter::RequireHistoryKept(table, changed, clock.expiry, context);
      if (latest != clock.expiry) alter::RequireHistoryKept(table, changed, latest, context);
    }
    alter::Redefine(table, changed);
    RepairBounds(table, clock, context);
    ApplyRetention(table, clock.expiry);
  }));
}

void Transaction::AddColumn(const Table& table, TableColumn column) {
  draft_->Change(
      DefinitionStep(table, [column = std::move(column)](Table& changed, const Context& context) {
        alter::AddColumn(changed, column, context);
      }));
}

void Transaction::DropColumn(const Table& table, ColumnId column) {
  draft_->Change(DefinitionStep(table, [column](Table& changed, const Context& context) {
    alter::DropColumn(changed, column, context);
  }));
}

void Transaction::SetColumnType(const Table& table, ColumnId column, Type type) {
  draft_->Change(SetColumnTypeStep(draft_->engine, table, column, type));
}

void Transaction::DropEventsBefore(const Table& table, int64_t time) {
  const int64_t bound = BoundForDrop(table, time, draft_->engine.ReadClock());
  GuardDroppedRollups(*draft_, table.id, bound);
  draft_->Change(TableStep(
      table, [bound](Table& changed, const Context&) { AdvanceEventsBound(changed, bound); }));
}

bool Transaction::Commit(std::span<const SourceAdvance> sources, const Context& context) {
  draft_->engine.CheckUsable();
  try {
    draft_->RequireOpen();
    draft_->phase = Draft::Phase::kOver;
    const bool applied = draft_->Commit(sources, context);
    draft_->Forget();
    return applied;
  } catch (...) {
    draft_->phase = Draft::Phase::kOver;
    draft_->Forget();
    throw;
  }
}

}  // namespace quern::internal
