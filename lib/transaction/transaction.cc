#include "transaction/transaction.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/alter.h"
#include "change/history.h"
#include "change/key_definition.h"
#include "change/rebuild.h"
#include "change/replace_rollup.h"
#include "change/retention.h"
#include "change/staged.h"
#include "transaction/transaction_state.h"

namespace quern::internal {
namespace {

void RequireFreeName(const Snapshot& snapshot, std::string_view name) {
  if (!snapshot.HasName(name)) return;
  Fail(kDuplicateTable, "a table, rollup or view named ", Quoted(name), " already exists");
}

void EditViews(TransactionState& state, absl::FunctionRef<void(std::vector<View>&)> edit) {
  auto views = std::make_shared<std::vector<View>>(*state.own->views);
  edit(*views);
  state.EditOwn([&](Snapshot& snapshot) { snapshot.views = std::move(views); });
}

WriteCount UpdateInPlace(TransactionState& state, uint64_t table_id, const ExprPtr& where,
                         std::span<const ExprPtr> values, const Context& context) {
  const SegmentTarget target = state.storage.Target();
  const std::shared_ptr<const Table> basis = state.Refreshed(table_id, context);
  Removal planned = PlanUpdateInPlace(basis, where, values, target, context);
  if (planned.empty()) return {};
  const WriteCount count = {.rows = planned.rows};
  state.Run(table_id, DeleteOperation(target, *basis, where, std::move(planned)), context);
  return count;
}

}  // namespace

Transaction::Transaction(Storage& storage, Maintenance* maintenance, Scope scope)
    : state_(std::make_unique<TransactionState>(storage, maintenance, scope,
                                                Reservation(&storage.memory))) {
  const bool may_lack_rows = scope == Scope::kAppend && storage.log;
  if (!may_lack_rows) storage.CatchUp();
  state_->own = may_lack_rows ? storage.log->LatestDefinitions() : storage.Latest();
  state_->views_at_start = state_->own->views;
}

Transaction::~Transaction() {
  // Destroying a segment takes the cache's lock, which another thread may have held at a fork.
  if (state_->own != nullptr && state_->storage.InForkedChild()) std::ignore = state_.release();
}

void Transaction::LockTable(std::string_view name, const Context& context) {
  TransactionState& state = *state_;
  state.BeginChange(context);
  std::shared_ptr<const Table> table = state.own->OwnerOfName(name);
  // While it waits, the name may pass to another table.
  for (uint64_t locked = 0; state.scope == Scope::kStatement && table && table->id != locked;) {
    QUERN_CHECK(state.changes.empty());
    locked = std::exchange(table, nullptr)->id;
    state.table_lock = nullptr;
    state.table_lock = state.maintenance->LockForRewrite(locked, context);
    state.own = state.storage.Latest();
    state.views_at_start = state.own->views;
    state.view = nullptr;
    table = state.own->OwnerOfName(name);
  }
  if (table != nullptr) state.WithRetention(table->id, context);
}

SnapshotPtr Transaction::snapshot() {
  state_->storage.CheckUsable();
  state_->RequireOpen();
  state_->ShowPending();
  return state_->view;
}

std::shared_ptr<const Table> Transaction::FindTable(std::string_view name) {
  state_->RequireOpen();
  return state_->own->GetTable(name);
}

std::shared_ptr<const Table> Transaction::TableById(uint64_t id) {
  state_->RequireOpen();
  return state_->own->TableById(id);
}

RollupOfTable Transaction::FindRollup(std::string_view name) {
  state_->RequireOpen();
  return state_->own->FindRollup(name);
}

bool Transaction::is_void() const { return state_->phase == TransactionState::Phase::kVoid; }

WriteCount Transaction::Append(const Table& table, Batch batch, const Context& context) {
  PendingRows& rows = state_->PendingFor(table, context);
  const WriteCount count = rows.Hold(std::move(batch), context);
  if (table.key) {
    state_->FlushWholeChunk(rows, context);
  } else {
    state_->VoidUnlessDone([&] { rows.MoveOnIfFull(context); });
  }
  return count;
}

WriteCount Transaction::Append(const Table& table, Source& rows, const Context& context,
                               std::optional<OnConflict> on_conflict) {
  if (table.key) return state_->AppendKeyed(table, rows, on_conflict, context);
  PendingRows& pending = state_->PendingFor(table, context);
  WriteCount count;
  state_->VoidUnlessDone([&] { count = pending.Add(rows, context); });
  return count;
}

WriteCount Transaction::AppendHistory(const Table& table, const Rollup& rollup, Source& rows,
                                      const Context& context) {
  state_->BeginChange(context);
  state_->WithRetention(table.id, context);
  const std::shared_ptr<const Table> basis = state_->Refreshed(table.id, context);
  PlannedHistory planned = PlanHistory(state_->storage, *basis, rollup, rows, context);
  if (planned.operation) state_->Run(table.id, std::move(planned.operation), context);
  return {planned.rows, planned.expired};
}

void Transaction::CheckMayStage() const {
  if (state_->storage.store->is_remote()) return;
  Fail(ErrorCode::kUnsupported,
       "rows can be staged only in a database on S3, since a folder has one writer");
}

Table Transaction::Stage(const Context& context) {
  if (state_->own->TableById(state_->staged_table)->key) {
    SettleKeys(context);
    return *state_->own->TableById(state_->staged_table);
  }
  QUERN_CHECK(state_->pending.size() == 1);
  std::list<TransactionState::Pending> pending = std::exchange(state_->pending, {});
  return StageRows(pending.front().rows, context);
}

void Transaction::AppendStaged(const Table& staged, const Context& context) {
  state_->BeginChange(context);
  if (HasStagedRows(*state_->own, staged)) {
    // It is for the commit to refuse, unless its sources show it to be a repeat.
    state_->duplicate_load = staged.name;
    return;
  }
  RequireStagedFiles(staged);
  if (state_->own->TableById(staged.id) == nullptr) FailConflict(staged.name, "dropped");
  // Whoever staged them applied retention too, and left out what had expired.
  const std::shared_ptr<const Table> basis = state_->WithRetention(staged.id, context);
  state_->Run(staged.id,
              staged.key ? KeyedStagedOperation(*basis, staged, state_->KeyedWriteWith({}))
                         : StagedOperation(staged),
              context);
}

WriteCount Transaction::Delete(const Table& table, const ExprPtr& where, const Context& context) {
  state_->BeginChange(context);
  const std::shared_ptr<const Table> basis = state_->WithRetention(table.id, context);
  const SegmentTarget target = state_->storage.Target();
  Removal planned = PlanRemoval(basis, where, target, context);
  const WriteCount count = {.rows = planned.rows};
  // Within BEGIN it may be the first half of a backfill. Two of those must conflict even over a day
  // that was empty, so its condition is run again if another commit has deleted anything.
  const bool may_be_backfill = state_->scope == Scope::kExplicit;
  if (planned.empty() && !may_be_backfill) return count;
  auto remove = [may_be_backfill, run = DeleteOperation(target, *basis, where, std::move(planned))](
                    Table& each, Preconditions& needs, const Context& context) mutable {
    needs.no_deletes |= may_be_backfill;
    run(each, needs, context);
  };
  state_->Run(table.id, std::move(remove), context);
  return count;
}

WriteCount Transaction::Update(const Table& table, const ExprPtr& where,
                               std::span<const ExprPtr> values, const Context& context) {
  state_->BeginChange(context);
  const std::shared_ptr<const Table> basis = state_->WithRetention(table.id, context);
  const SegmentTarget target = state_->storage.Target();
  std::optional<PlannedUpdate> update = PlanUpdate(basis, where, values, target, context);
  if (!update) return UpdateInPlace(*state_, table.id, where, values, context);
  auto& [planned, updated] = *update;
  if (planned.empty()) return {};
  if (table.key) {
    // The old rows give up their keys first. An UPDATE always applies, whatever on_conflict is.
    state_->Run(table.id, DeleteOperation(target, *basis, where, std::move(planned)), context);
    return state_->AppendKeyed(table, *updated, OnConflict::kError, context);
  }
  // The new rows are made first, so that a bad value leaves the transaction as it was.
  std::list<TransactionState::Pending> added;
  const WriteCount count =
      added.emplace_back(PendingRows(state_->storage, basis)).rows.Add(*updated, context);
  state_->Run(table.id, DeleteOperation(target, *basis, where, std::move(planned)), context);
  state_->pending.splice(state_->pending.end(), added);
  return count;
}

void Transaction::CreateTable(Table table) {
  state_->BeginChange(state_->storage.context);
  RequireFreeName(*state_->own, table.name);
  table.id = state_->storage.NewId();
  for (const TableColumn& column : table.columns) {
    table.next_column_id = std::max(table.next_column_id, column.stored.id + 1);
  }
  if (!table.keep_events) table.events.complete_from = kEndOfTime;
  if (HasRetention(table)) ApplyRetention(table, state_->storage.ReadClock().expiry);
  state_->ChangesOf(table.id);
  state_->EditOwn([&](Snapshot& snapshot) { snapshot.Put(std::move(table)); });
}

void Transaction::CreateRollup(const Table& table, Rollup rollup, const Context& context) {
  state_->BeginChange(context);
  RequireFreeName(*state_->own, rollup.name);
  state_->WithRetention(table.id, context);
  rollup.id = state_->storage.NewId();
  state_->Run(table.id, DefinitionOperation(AddRollupOperation(state_->storage, std::move(rollup))),
              context);
}

void Transaction::ReplaceRollup(const Table& table, const Rollup& old, Rollup rollup,
                                const Context& context) {
  const uint64_t table_id = table.id;
  rollup.id = state_->storage.NewId();
  Operation replace = ReplaceRollupOperation(state_->storage, old.id, std::move(rollup));
  state_->BeginChange(context);
  state_->WithRetention(table_id, context);
  state_->Refreshed(table_id, context);
  state_->Run(table_id, DefinitionOperation(std::move(replace)), context);
}

void Transaction::CreateView(View view) {
  state_->RequireWritable();
  if (!view.is_macro) RequireFreeName(*state_->own, view.name);
  if (view.is_macro && state_->own->FindMacro(view.name) != nullptr) {
    Fail(kDuplicateObject, "a macro named ", Quoted(view.name), " already exists");
  }
  EditViews(*state_, [&](std::vector<View>& views) { views.push_back(std::move(view)); });
}

void Transaction::DropTable(const Table& table, bool may_be_copied) {
  state_->BeginChange(state_->storage.context);
  Preconditions& needs = state_->ChangesOf(table.id).preconditions;
  state_->EditOwn([&](Snapshot& snapshot) { snapshot.Erase(table.id); });
  if (!may_be_copied && state_->scope != Scope::kExplicit) return;
  needs.same_definition = true;
  needs.unwritten_before = kEndOfTime;
  needs.dropped_rollup.clear();
}

void Transaction::DropRollup(const Table& table, const Rollup& rollup, bool force) {
  const bool may_be_copied = state_->scope == Scope::kExplicit;
  // Without a refresh, so that a damaged rollup can be dropped.
  state_->BeginChange(state_->storage.context);
  state_->Run(table.id, DefinitionOperation(DropRollupOperation(rollup.id, force, may_be_copied)),
              state_->storage.context);
}

void Transaction::DropView(View view) {
  state_->RequireWritable();
  EditViews(*state_, [&](std::vector<View>& views) { std::erase(views, view); });
}

void Transaction::Rename(std::string_view name, std::string to) {
  state_->RequireWritable();
  const SnapshotPtr own = state_->own;
  if (!SameName(name, to)) RequireFreeName(*own, to);
  if (const View* view = own->FindView(name)) {
    return EditViews(*state_, [&](auto& views) { views[view - own->views->data()].name = to; });
  }
  const std::shared_ptr<const Table> owner = own->OwnerOfName(name);
  auto rename = [from = std::string(name), to](Table& table, Preconditions&, const Context&) {
    if (SameName(table.name, from)) table.name = to;
    for (Rollup& rollup : table.rollups) {
      if (SameName(rollup.name, from)) rollup.name = to;
    }
  };
  state_->Change((owner ? owner : own->GetTable(name))->id, DefinitionOperation(std::move(rename)));
}

void Transaction::Redefine(const Table& changed, bool force) {
  const ClockReading clock = state_->storage.ReadClock();
  const bool has_new_version =
      changed.key && changed.key->version &&
      changed.key->version != state_->own->TableById(changed.id)->key->version;
  state_->Change(changed.id, DefinitionOperation(RedefineOperation(changed, force, clock)));
  if (!has_new_version) return;
  Operation reindex = DefinitionOperation(ReindexOperation(state_->storage.Target()));
  state_->VoidUnlessDone(
      [&] { state_->Run(changed.id, std::move(reindex), state_->storage.context); });
}

void Transaction::AddColumn(const Table& table, TableColumn column) {
  auto add = [column = std::move(column)](Table& changed, Preconditions& needs, const Context&) {
    // Such a column can be added only to a table that has no events.
    if (column.not_null && column.stored.absent.is_null()) needs.rows_read_before = kEndOfTime;
    alter::AddColumn(changed, column);
  };
  state_->Change(table.id, DefinitionOperation(std::move(add)));
}

void Transaction::DropColumn(const Table& table, ColumnId column) {
  const auto drop = [column](Table& changed, Preconditions&, const Context&) {
    alter::DropColumn(changed, column);
  };
  state_->Change(table.id, DefinitionOperation(drop));
}

void Transaction::SetColumnType(const Table& table, ColumnId column, Type type) {
  state_->Change(table.id, SetColumnTypeOperation(state_->storage, column, type));
}

void Transaction::DropEventsBefore(const Table& table, int64_t time) {
  const int64_t bound = BoundForDrop(table, time, state_->storage.ReadClock());
  state_->Change(table.id, DropEventsOperation(bound));
}

bool Transaction::Commit(std::span<const SourceAdvance> sources, const Context& context) {
  state_->storage.CheckUsable();
  const absl::Cleanup release = [&] { state_->Release(); };
  state_->RequireOpen();
  return state_->Finish(sources, context);
}

}  // namespace quern::internal
