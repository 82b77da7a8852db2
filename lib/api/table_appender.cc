#include "api/table_appender.h"

#include <algorithm>
#include <utility>

#include "api/change_rows.h"
#include "api/transaction_control.h"
#include "base/error.h"
#include "function/evaluate.h"

namespace quern {
namespace internal {
namespace {

std::vector<ColumnDefinition> AppendedColumns(const Client& client, std::string_view table_name,
                                              std::span<const std::string> names) {
  client.CheckMayWrite();
  const auto table = client.instance().engine->Latest()->GetTable(table_name);
  std::vector<ColumnDefinition> columns;
  for (const TableColumn* column : NamedColumns(*table, names)) {
    columns.push_back({column->name, column->stored.type, column->not_null});
  }
  return columns;
}

}  // namespace

TableAppender::TableAppender(std::shared_ptr<Client> client, std::string_view table,
                             std::span<const std::string> columns)
    : client_(std::move(client)),
      table_(table),
      columns_(AppendedColumns(*client_, table, columns)),
      gathered_(columns_),
      transaction_(gate()) {}

void TableAppender::AppendRow(std::span<const Value> row) {
  gate().CheckOpen();
  CheckIntact();
  gathered_.AddRow(row);
  if (!gathered_.IsFull()) return;
  const CallGate::Call call(gate());
  Flush(/*may_be_refused=*/false);
}

void TableAppender::AppendColumns(std::span<const ColumnView> columns) {
  const CallGate::Call call(gate());
  CheckIntact();
  Flush(/*may_be_refused=*/false);
  gathered_.AddColumns(columns);
  Flush(/*may_be_refused=*/true);
}

CommitReport TableAppender::Commit(std::span<const SourcePosition> positions) {
  const CallGate::Call call(gate());
  CheckIntact();
  try {
    if (const size_t rows = gathered_.rows(); positions.empty() && TryCommitAtOnce()) {
      return {.rows = rows};
    }
    Flush(/*may_be_refused=*/false);
    std::vector<SourceAdvance> sources;
    for (const SourcePosition& position : positions) sources.push_back(AdvanceOf(position));
    const bool applied = Changes().Commit(sources, client_->context());
    const CommitReport report = applied ? report_ : CommitReport{.applied = false};
    Reset();
    return report;
  } catch (...) {
    Reset();
    throw;
  }
}

bool TableAppender::TryCommitAtOnce() {
  if (transaction_ || !mapping_ || !mapping_->is_identity) return false;
  return gathered_.OfferFewRows([&](const Batch& events) {
    return client_->instance().engine->TryAppend(mapping_->table, events, client_->context());
  });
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

Transaction& TableAppender::Changes() {
  if (!transaction_) *transaction_ = client_->instance().engine->Begin(Transaction::Scope::kAppend);
  return **transaction_;
}

// Rows that `may_be_refused` are those of the call under way, so nothing accepted is lost with
// them.
void TableAppender::Flush(bool may_be_refused) {
  if (gathered_.rows() == 0) return;
  try {
    std::vector<Batch> batches = gathered_.Take();
    Transaction& transaction = Changes();
    const auto table = transaction.FindTable(table_);
    for (Batch& batch : batches) {
      const auto [rows, expired] =
          transaction.Append(*table, ToTableRows(std::move(batch), *table), client_->context());
      report_.rows += rows;
      report_.expired += expired;
    }
  } catch (const Error& error) {
    const bool is_refusal = error.code() == ErrorCode::kData || error.code() == ErrorCode::kInvalid;
    has_lost_rows_ = !may_be_refused || !is_refusal || !transaction_ || transaction_->is_void();
    throw;
  } catch (...) {
    has_lost_rows_ = true;
    throw;
  }
}

Batch TableAppender::ToTableRows(Batch batch, const Table& table) {
  if (!mapping_ || !mapping_->table.Is(table)) {
    const auto is_same = [](const ColumnDefinition& given, const TableColumn& column) {
      return given.name == column.name && given.type == column.stored.type;
    };
    mapping_ = {TableVersion(table),
                std::equal(columns_.begin(), columns_.end(), table.columns.begin(),
                           table.columns.end(), is_same)};
  }
  if (mapping_->is_identity) return batch;

  std::vector<ExprPtr> values(table.columns.size());
  for (ColumnId c = 0; c < columns_.size(); ++c) {
    const TableColumn& column = ResolveColumn(table, columns_[c].name);
    values[&column - table.columns.data()] =
        MakeCast(MakeColumn(c, columns_[c].type), column.stored.type, CastMode::kAssign);
  }
  const int64_t now = client_->instance().engine->Now();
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
  has_lost_rows_ = false;
}

}  // namespace internal

Appender::Appender(std::unique_ptr<internal::TableAppender> appender)
    : appender_(std::move(appender)) {}
Appender::Appender(Appender&& other) noexcept = default;
Appender& Appender::operator=(Appender&& other) noexcept = default;
Appender::~Appender() = default;

void Appender::AppendRow(ListOf<Value> row) { appender_->AppendRow(row); }
void Appender::AppendColumns(ListOf<ColumnView> columns) { appender_->AppendColumns(columns); }
CommitReport Appender::Commit(ListOf<SourcePosition> positions) {
  return appender_->Commit(positions);
}
void Appender::Rollback() noexcept { appender_->Rollback(); }

}  // namespace quern
