// The parts of a transaction that only tables with a primary key need.
#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/key_definition.h"
#include "ingest/event_checks.h"
#include "ingest/key_writer.h"
#include "ingest/row_times.h"
#include "plan/layouts/time_spans.h"
#include "transaction/transaction_state.h"

namespace quern::internal {

namespace {

// An inserted row of a time whose keys are forgotten counts as expired. An updated row would then
// vanish from the rollups that hold that time.
void RequireUpdatedKeysKnown(const Table& table, const Batch& updated) {
  const TimeSpans forgotten = Subtract(HeldTime(table), CoveredTime(table.key->index));
  if (forgotten.empty() || updated.rows == 0) return;
  CheckEvents(table, updated);
  if (EventsWithin(forgotten, table, updated).rows == 0) return;
  Fail(ErrorCode::kNotAnswerable, "a row of ", Quoted(table.name),
       " cannot be moved to a time whose keys are forgotten (", SpansText(forgotten),
       "), since its key could not be checked there");
}

}  // namespace

KeyedWrite TransactionState::KeyedWriteWith(std::optional<OnConflict> on_conflict) {
  if (key_spill == nullptr) key_spill = std::make_shared<SpillFile>();
  return {storage.Target(), on_conflict, &key_outcomes, key_spill};
}

WriteCount TransactionState::AppendKeyed(const Table& table, Source& rows,
                                         std::optional<OnConflict> on_conflict,
                                         const Context& context) {
  WriteCount count;
  const auto take = [&](std::vector<Batch> chunk, bool is_last) {
    size_t chunk_rows = 0;
    for (const Batch& batch : chunk) {
      chunk_rows += batch.rows;
      if (on_conflict == OnConflict::kError) RequireUpdatedKeysKnown(table, batch);
    }
    if (is_last && chunk_rows < storage.options.sizes.load_rows) {
      PendingRows& held = PendingFor(table, context, on_conflict);
      for (Batch& batch : chunk) count += held.Hold(std::move(batch), context);
      return FlushWholeChunk(held, context);
    }
    BeginChange(context);
    count.rows += chunk_rows;
    const std::shared_ptr<const Table> basis = WithRetention(table.id, context);
    Run(table.id, KeyedLoadOperation(*basis, std::move(chunk), KeyedWriteWith(on_conflict)),
        context);
  };
  RequireWritable();
  RequireSomeLayout(table);
  try {
    ReadInChunks(rows, KeyChunkLimits(storage.Target()), context, take);
  } catch (...) {
    phase = Phase::kVoid;
    throw;
  }
  return count;
}

void TransactionState::FlushWholeChunk(PendingRows& rows, const Context& context) {
  if (!rows.HoldsWholeChunk()) return;
  rows.StartLoad();
  Flush(context, [&](const Pending& each) { return &each.rows == &rows; });
}

void TransactionState::RunKeyedAppend(Pending& each, const Context& context) {
  CatchUpForKeys();
  const Table& basis = *each.rows.table();
  const bool is_load = staged_table != 0 || each.rows.IsDueForSegments();
  const size_t bytes = is_load ? 0 : each.rows.held_bytes();
  const auto make = is_load ? KeyedLoadOperation : KeyedTailOperation;
  Run(basis.id, make(basis, each.rows.TakeHeld(), KeyedWriteWith(each.on_conflict)), context,
      bytes);
}

void TransactionState::CatchUpForKeys() {
  if (scope != Transaction::Scope::kAppend || !changes.empty()) return;
  storage.CatchUp();
  SnapshotPtr latest = storage.Latest();
  const auto is_unchanged = [&](const Pending& each) {
    const std::shared_ptr<const Table> table = latest->TableById(each.rows.table()->id);
    return !each.settled && table != nullptr && table->version == each.rows.table()->version;
  };
  if (!std::ranges::all_of(pending, is_unchanged)) return;
  own = std::move(latest);
  view = nullptr;
  views_at_start = own->views;
}

void TransactionState::SettleForCommit(const Context& context) {
  if (std::ranges::none_of(pending, &Pending::has_key)) return;
  CatchUpForKeys();
  for (Pending& each : pending) {
    if (!each.has_key() || each.rows.IsDueForSegments()) continue;
    const std::shared_ptr<const Table> table = own->TableById(each.rows.table()->id);
    Settlement settlement =
        Settle(*table, each.rows.held(), ConflictRule::Of(*table, each.on_conflict), context);
    if (settlement.replaced.empty()) each.settled = std::move(settlement);
  }
  Flush(context, [](const Pending& each) { return each.has_key() && !each.settled; });
}

void Transaction::SettleKeys(const Context& context) {
  state_->RequireOpen();
  state_->Flush(context, [](const TransactionState::Pending& each) { return each.has_key(); });
}

WriteCount Transaction::KeyOutcomes() const { return state_->key_outcomes; }

void Transaction::BeginStaging(const Table& table, const Context& context) {
  state_->BeginChange(context);
  state_->staged_table = table.id;
  if (!table.key) return;
  RequireSomeLayout(table);
  state_->WithRetention(table.id, context);
  // Its rows are compared with the stored ones by whoever commits them.
  state_->Run(
      table.id, [](Table& each, Preconditions&, const Context&) { MakeStagingTable(each); },
      context);
}

bool Transaction::is_staging() const { return state_->staged_table != 0; }

void Transaction::AddPrimaryKey(const Table& table, std::vector<ColumnId> columns,
                                const Context& context) {
  state_->BeginChange(context);
  Storage& storage = state_->storage;
  Operation add = AddKeyOperation(storage.Target(), storage.ReadClock().expiry, std::move(columns));
  state_->Run(table.id, DefinitionOperation(std::move(add)), context);
}

void Transaction::DropPrimaryKey(const Table& table) {
  const auto drop = [](Table& changed, Preconditions&, const Context&) { changed.key.reset(); };
  state_->Change(table.id, DefinitionOperation(drop));
}

}  // namespace quern::internal
