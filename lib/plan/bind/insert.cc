// INSERT.
#include "plan/bind/assignment.h"
#include "plan/bind/queries.h"

namespace quern::internal {
namespace {

Query FitToTargets(Query rows, std::span<const TableColumn* const> targets, const Table& table,
                   Environment& environment) {
  std::vector<ExprPtr> values(table.columns.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    values[targets[i] - table.columns.data()] =
        bind::Assign(rows.columns.Reference(rows.outputs[i]), *targets[i]);
  }
  ProjectNode project;
  rows.outputs.clear();
  rows.schema.clear();
  for (size_t i = 0; i < values.size(); ++i) {
    const TableColumn& column = table.columns[i];
    rows.outputs.push_back(rows.columns.Add(column.name, column.stored.type));
    rows.schema.push_back({column.name, column.stored.type});
    project.columns.push_back({rows.outputs.back(), values[i] != nullptr
                                                        ? values[i]
                                                        : bind::DefaultFor(column, environment)});
  }
  rows.root = MakePlan(std::move(project), std::move(rows.root));
  return rows;
}

// Null if the query is more than its VALUES.
const sql::Values* BareValues(const sql::Query& query) {
  const bool is_bare =
      query.with.empty() && query.order_by.empty() && !query.limit && !query.offset;
  return is_bare ? std::get_if<sql::Values>(&query.body) : nullptr;
}

}  // namespace

Query BindInsert(const sql::Insert& statement, const Table& table, Environment& environment) {
  bind::Binding binding(environment);
  std::vector<const TableColumn*> targets = bind::ResolveTargets(table, statement.columns);
  bind::Relation rows;
  if (statement.query == nullptr) {
    rows = bind::OneRow();
    targets.clear();
  } else if (const sql::Values* values = BareValues(*statement.query)) {
    if (statement.by_name)
      bind::Invalid("VALUES have no names to insert by; list the columns instead");
    bind::CheckTargetCount(table, targets, values->rows[0].size());
    rows = bind::BindValues(binding, *values, {}, targets);
  } else {
    rows = bind::BindRelation(binding, *statement.query, {});
    if (statement.by_name) targets = bind::ResolveTargets(table, rows.Names());
    bind::CheckTargetCount(table, targets, rows.columns.size());
  }
  return FitToTargets(bind::FinishQuery(binding, std::move(rows)), targets, table, environment);
}

Query FitToTable(Query rows, std::span<const std::string> names, const Table& table,
                 Environment& environment) {
  const std::vector<const TableColumn*> targets = bind::ResolveTargets(table, names);
  bind::CheckTargetCount(table, targets, rows.outputs.size());
  return FitToTargets(std::move(rows), targets, table, environment);
}

}  // namespace quern::internal
