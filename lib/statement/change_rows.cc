#include "statement/change_rows.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "change/history.h"
#include "function/evaluate.h"
#include "plan/build.h"
#include "plan/key_binder.h"
#include "statement/listing.h"
#include "statement/upsert.h"

namespace quern::internal {
namespace {

void FillVaryingDefaults(Query& rows, const Table& table, int64_t now) {
  if (std::none_of(table.columns.begin(), table.columns.end(), HasVaryingDefault)) return;
  ProjectNode filled;
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const TableColumn& column = table.columns[c];
    ExprPtr value = rows.columns.Reference(rows.outputs[c]);
    if (HasVaryingDefault(column)) value = MakeCall("coalesce", {value, DefaultOf(column, now)});
    rows.outputs[c] = rows.columns.Add(column.name, value->type);
    filled.columns.push_back({rows.outputs[c], std::move(value)});
  }
  rows.root = MakePlan(std::move(filled), std::move(rows.root));
}

}  // namespace

bool HasVaryingDefault(const TableColumn& column) {
  return column.default_value != nullptr && !column.default_value->deterministic;
}

std::vector<TargetColumn> TargetOfCopy(std::span<const TableColumn* const> columns, int64_t now) {
  std::vector<TargetColumn> target;
  for (const TableColumn* column : columns) {
    const Type type = column->stored.type;
    target.push_back(HasVaryingDefault(*column)
                         ? TargetColumn{column->name, type, false, Datum::Null(type)}
                         : TargetColumn{column->name, type, column->not_null,
                                        EvaluateConstant(*DefaultOf(*column, now))});
  }
  return target;
}

Outcome Execute(const sql::Insert& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  const bool updates = statement.on_conflict && statement.on_conflict->updates;
  if (updates || transaction.FindRollup(statement.table).table != nullptr)
    transaction.LockTable(statement.table, run.context());
  if (const auto [table, rollup] = transaction.FindRollup(statement.table); table != nullptr) {
    const Table columns = HistoryColumns(*table, *rollup);
    if (statement.on_conflict) CheckConflictTarget(*statement.on_conflict, columns);
    Query rows = BindInsert(statement, columns, run);
    const SourcePtr source = Compile(rows, run.options());
    return WriteReport(transaction.AppendHistory(*table, *rollup, *source, run.context()), run);
  }
  const auto table = updates ? run.target_snapshot().GetTable(statement.table)
                             : transaction.FindTable(statement.table);
  std::optional<OnConflict> on_conflict;
  if (statement.on_conflict) {
    CheckConflictTarget(*statement.on_conflict, *table);
    if (updates) return FinishWrite(*table, Upsert(statement, table, run), run);
    on_conflict = OnConflict::kIgnore;
  }
  return FinishWrite(
      *table, AppendQuery(BindInsert(statement, *table, run), *table, run, on_conflict), run);
}

Outcome Execute(const sql::CopyFrom& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  auto table = transaction.FindTable(statement.table);
  const auto columns = NamedColumns(*table, statement.columns);
  std::string path = run.session().copy_input ? "STDIN" : run.BindPath(statement.path);
  TableSource file = run.OpenFile(std::move(path), "", BindOptions(statement.options, run),
                                  TargetOfCopy(columns, run.Now()));
  std::vector<std::string> names;
  for (const auto& [name, type] : file.schema) {
    names.push_back(name);
    if (names.size() <= columns.size()) continue;
    transaction.AddColumn(*table, {{0, type, Datum::Null(type)}, name});
    table = transaction.FindTable(statement.table);
  }
  Query rows = FitToTable(QueryOf(std::move(file)), names, *table, run);
  FillVaryingDefaults(rows, *table, run.Now());
  return FinishWrite(*table, AppendQuery(std::move(rows), *table, run), run);
}

Outcome Execute(const sql::Delete& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  transaction.LockTable(statement.table, run.context());
  const auto table = run.target_snapshot().GetTable(statement.table);
  const ExprPtr where = BindDelete(statement, *table, run);
  return FinishWrite(*table, transaction.Delete(*table, where, run.context()), run);
}

Outcome Execute(const sql::Update& statement, StatementRun& run) {
  Transaction& transaction = run.Change();
  transaction.LockTable(statement.table, run.context());
  const auto table = run.target_snapshot().GetTable(statement.table);
  const auto [where, values] = BindUpdate(statement, *table, run);
  return FinishWrite(*table, transaction.Update(*table, where, values, run.context()), run);
}

WriteCount AppendQuery(Query rows, const Table& table, StatementRun& run,
                       std::optional<OnConflict> on_conflict) {
  return run.Change().Append(table, *Compile(rows, run.options()), run.context(), on_conflict);
}

Outcome FinishWrite(const Table& table, WriteCount count, StatementRun& run) {
  if (table.key) count += run.SettleKeys();
  return WriteReport(count, run, table.key.has_value());
}

Outcome WriteReport(WriteCount count, StatementRun& run, bool has_key) {
  Schema schema = {{"rows", TypeId::kBigInt}, {"expired", TypeId::kBigInt}};
  std::vector<Value> row = {static_cast<int64_t>(count.rows), static_cast<int64_t>(count.expired)};
  if (const RejectedRows* rejected = run.rejected()) {
    schema.push_back({"rejected", TypeId::kBigInt});
    row.emplace_back(rejected->size());
  }
  if (has_key) {
    schema.insert(schema.end(), {{"duplicates", TypeId::kBigInt}, {"replaced", TypeId::kBigInt}});
    row.emplace_back(static_cast<int64_t>(count.duplicates));
    row.emplace_back(static_cast<int64_t>(count.replaced));
  }
  Outcome report = Listing(std::move(schema)).Add(row).ToOutcome();
  report.is_write_report = true;
  return report;
}

std::vector<const TableColumn*> NamedColumns(const Table& table,
                                             std::span<const std::string> names) {
  std::vector<const TableColumn*> columns;
  std::unordered_set<const TableColumn*> seen;
  for (const std::string& name : names) {
    columns.push_back(&ResolveColumn(table, name));
    if (!seen.insert(columns.back()).second) {
      Fail(ErrorCode::kInvalid, "the column ", Quoted(name), " is named twice");
    }
  }
  if (!names.empty()) return columns;
  for (const TableColumn& column : table.columns) columns.push_back(&column);
  return columns;
}

}  // namespace quern::internal
