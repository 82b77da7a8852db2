#include "statement/table_appender.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/commit.h"
#include "column/refused_row.h"
#include "function/evaluate.h"
#include "ingest/event_checks.h"
#include "statement/change_rows.h"
#include "statement/transaction_control.h"

namespace quern::internal {
namespace {

Engine& EngineToAppendTo(const Client& client, std::string_view table) {
  Engine* temporary = client.temporary_engine();
  if (temporary != nullptr && temporary->Latest()->HasName(table)) return *temporary;
  client.CheckMayWrite();
  return *client.instance().engine;
}

}  // namespace

TableAppender::Binding::Binding(const Table& table, std::span<const std::string> names)
    : table(table) {
  for (const TableColumn* column : NamedColumns(table, names)) columns.push_back(*column);
  const auto id_of = [](const TableColumn& column) { return column.stored.id; };
  is_identity = std::ranges::equal(columns, table.columns, {}, id_of, id_of);
}

std::vector<ColumnDefinition> TableAppender::Binding::Definitions() const {
  std::vector<ColumnDefinition> definitions;
  definitions.reserve(columns.size());
  for (const TableColumn& column : columns) {
    definitions.push_back({column.name, column.stored.type, column.not_null});
  }
  return definitions;
}

TableAppender::TableAppender(std::shared_ptr<Client> client, std::string_view table,
                             std::span<const std::string> columns)
    : client_(std::move(client)),
      table_(table),
      engine_(EngineToAppendTo(*client_, table)),
      binding_(*engine_.Latest()->GetTable(table), columns),
      gathered_(binding_.Definitions()),
      transaction_(gate()) {}

void TableAppender::AppendRow(std::span<const Value> row) {
  gate().CheckOpen();
  PrepareToAppend();
  ++row_calls_;
  try {
    gathered_.AddRow(row);
  } catch (const Error& error) {
    Fail(CauseOf(error), "row ", row_calls_, ", ", error.what());
  }
  if (!gathered_.IsFull()) return;
  const CallGate::Call call(gate());
  Flush(/*may_be_refused=*/false);
}

void TableAppender::AppendColumns(std::span<const ColumnView> columns) {
  const CallGate::Call call(gate());
  PrepareToAppend();
  Flush(/*may_be_refused=*/false);
  gathered_.AddColumns(columns);
  Flush(/*may_be_refused=*/true);
}

CommitReport TableAppender::Commit(std::span<const SourcePosition> positions) {
  const CallGate::Call call(gate());
  CheckIntact();
  try {
    if (const size_t rows = gathered_.rows(); positions.empty() && TryCommitAtOnce()) {
      row_calls_ = 0;
      return {.rows = rows};
    }
    Flush(/*may_be_refused=*/false);
    if (!positions.empty() && &engine_ != client_->instance().engine.get()) {
      Fail(ErrorCode::kInvalid, Quoted(table_),
           " is temporary, so its rows cannot move a source's position");
    }
    std::vector<SourceAdvance> sources;
    for (const SourcePosition& position : positions) sources.push_back(AdvanceOf(position));
    const bool applied = Changes().Commit(sources, client_->context());
    const WriteCount settled = transaction_->KeyOutcomes();
    report_.expired += settled.expired;
    report_.duplicates = settled.duplicates;
    report_.replaced = settled.replaced;
    const CommitReport report = applied ? report_ : CommitReport{.applied = false};
    Reset();
    return report;
  } catch (...) {
    Reset();
    throw;
  }
}

bool TableAppender::TryCommitAtOnce() {
  if (transaction_ || !binding_.is_identity) return false;
  try {
    return gathered_.OfferFewRows([&](const Batch& events) {
      return engine_.TryAppend(binding_.table, events, client_->context());
    });
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return false;  // Flush refuses the same value, and names its row.
  }
}

void TableAppender::Rollback() noexcept {
  try {
    const CallGate::Call call(gate());
    Reset();
  } catch (const Error&) {
    // Closing has rolled it back.
  }
}

void TableAppender::CheckIntact() const {
  if (!has_lost_rows_) return;
  Fail(ErrorCode::kInvalid, "an earlier failure lost this appender's rows; roll it back to go on");
}

// Looks up the table and the columns at the first row of each commit. That binding then holds until
// the commit, however long the rows stay buffered.
void TableAppender::PrepareToAppend() {
  CheckIntact();
  if (gathered_.rows() > 0) return;
  const CallGate::Call call(gate());
  if (transaction_) return;
  const auto table = engine_.LatestDefinitions()->GetTable(table_);
  if (binding_.table.Is(*table)) return;
  std::vector<std::string> names;
  for (const TableColumn& column : binding_.columns) names.push_back(column.name);
  Binding binding(*table, names);
  gathered_ = RowGatherer(binding.Definitions());
  binding_ = std::move(binding);
}

Transaction& TableAppender::Changes() {
  if (!transaction_) *transaction_ = engine_.Begin(Transaction::Scope::kAppend);
  return **transaction_;
}

// With `may_be_refused`, all buffered rows are from the current call, so a refusal loses no row
// that an earlier call accepted.
void TableAppender::Flush(bool may_be_refused) {
  if (gathered_.rows() == 0) return;
  try {
    std::vector<Batch> batches = gathered_.Take();
    Transaction& transaction = Changes();
    const auto table = transaction.TableById(binding_.table.table_id);
    if (table == nullptr) FailConflict(table_, "dropped");
    for (Batch& batch : batches) HandOver(*table, ToTableRows(std::move(batch), *table));
  } catch (const Error& error) {
    const bool is_refusal = error.code() == ErrorCode::kData || error.code() == ErrorCode::kInvalid;
    has_lost_rows_ = !may_be_refused || !is_refusal || !transaction_ || transaction_->is_void();
    throw;
  } catch (...) {
    has_lost_rows_ = true;
    throw;
  }
}

void TableAppender::HandOver(const Table& table, const Batch& events) {
  const Context& context = client_->context();
  try {
    const WriteCount count = transaction_->Append(table, events, context);
    report_.rows += count.rows;
    report_.expired += count.expired;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    const auto refused = FindRefusedRow(events.rows, [&](size_t first, size_t count) {
      const Batch taken = AcceptEvents(table, events.Slice(first, count)).events;
      ValidateForRollups(table, {&taken, 1}, context);
    });
    if (!refused) throw;
    Fail(refused->cause, "row ", report_.rows + refused->row + 1, " of the commit, ",
         refused->message);
  }
}

Batch TableAppender::ToTableRows(Batch batch, const Table& table) const {
  if (binding_.is_identity && binding_.table.Is(table)) return batch;
  std::vector<ExprPtr> values(table.columns.size());
  for (ColumnId c = 0; c < binding_.columns.size(); ++c) {
    const StoredColumn& given = binding_.columns[c].stored;
    if (const size_t position = PositionOf(table, given.id); position < values.size()) {
      values[position] = MakeCast(MakeColumn(c, given.type), table.columns[position].stored.type);
    }
  }
  const int64_t now = engine_.Now();
  Batch whole = {.rows = batch.rows};
  for (size_t c = 0; c < values.size(); ++c) {
    const ExprPtr value = values[c] ? values[c] : DefaultOf(table.columns[c], now);
    whole.columns.push_back(Evaluate(*value, batch, client_->context()));
  }
  return whole;
}

void TableAppender::Reset() noexcept {
  gathered_.Clear();
  *transaction_ = nullptr;
  report_ = {};
  row_calls_ = 0;
  has_lost_rows_ = false;
}

}  // namespace quern::internal
