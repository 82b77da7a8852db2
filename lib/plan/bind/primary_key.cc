// PRIMARY KEY and ON CONFLICT.
#include <algorithm>

#include "catalog/layouts.h"
#include "plan/bind/assignment.h"
#include "plan/key_binder.h"

namespace quern::internal {

std::vector<ColumnId> BindKeyColumns(std::span<const std::string> names, const Table& table) {
  if (names.size() > kMostKeyColumns) {
    Fail(ErrorCode::kLimit, "a primary key has at most ", kMostKeyColumns, " columns");
  }
  return BindClusterBy(names, table);
}

void CheckConflictTarget(const sql::ConflictClause& clause, const Table& table) {
  if (!table.key) {
    bind::Invalid(Quoted(table.name), " has no primary key for a row to conflict on");
  }
  if (clause.columns.empty() ||
      std::ranges::is_permutation(BindKeyColumns(clause.columns, table), table.key->columns)) {
    return;
  }
  std::vector<std::string> names;
  for (const ColumnId id : table.key->columns) {
    names.push_back(Quoted(table.columns[PositionOf(table, id)].name));
  }
  bind::Invalid("ON CONFLICT can name only the primary key of ", Quoted(table.name), ", which is (",
                Join(names, ", "), ")");
}

Query BindConflictUpdate(const sql::Insert& statement, const Table& table, std::vector<Batch> pairs,
                         Environment& environment) {
  const sql::ConflictClause& clause = *statement.on_conflict;
  const size_t width = table.columns.size();
  Schema schema;
  for (size_t i = 0; i < 2 * width; ++i) {
    schema.push_back({table.columns[i % width].name, table.columns[i % width].stored.type});
  }
  bind::Binding binding(environment);
  bind::Relation rows = bind::RelationOf(
      binding, bind::SourceOfBatches("conflicts", std::move(schema), std::move(pairs)));
  for (size_t i = 0; i < width; ++i) {
    rows.columns[i].table = statement.alias.empty() ? table.name : statement.alias;
    rows.columns[width + i].table = "excluded";
    rows.columns[width + i].needs_table = true;
  }
  const std::vector<bind::NamedColumn> columns = rows.columns;
  const bind::Scope scope = {.columns = columns};
  bind::ExpressionBinder binder(binding, scope);
  if (clause.where) {
    binder.deferred().Filter(binding, rows, binder.BindCondition(*clause.where, {"WHERE"}));
  }

  std::vector<ExprPtr> values;
  for (size_t i = 0; i < 2 * width; ++i) values.push_back(binding.Reference(columns[i % width].id));
  std::vector<std::string> names = statement.columns;
  if (!clause.assignments.empty()) {
    names.clear();
    for (const sql::NamedExpr& assignment : clause.assignments) names.push_back(assignment.name);
  }
  const std::vector<const TableColumn*> targets = bind::ResolveTargets(table, names);
  for (size_t i = 0; i < targets.size(); ++i) {
    const size_t place = width + (targets[i] - table.columns.data());
    values[place] = clause.assignments.empty()
                        ? binding.Reference(columns[place].id)
                        : bind::BindAssignment(binding, binder, clause.assignments[i].value,
                                               *targets[i], {"SET"});
    binder.deferred().AddToPlan(binding, rows, values[place]);
  }
  rows.Project(binding, values, std::vector<std::string>(values.size(), "change"));
  return bind::FinishQuery(binding, std::move(rows));
}

}  // namespace quern::internal
