#include "plan/bind/changed_table.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/bind/assignment.h"
#include "plan/bind/lookup.h"
#include "plan/bind/queries.h"
#include "plan/fallible.h"

namespace quern::internal {
namespace bind {

ChangedTable::ChangedTable(Binding& binding, const Table& table, std::string_view alias)
    : binding_(binding),
      table_(table),
      // This plan is never run, so it need not own the table.
      rows_(RelationOf(binding, std::shared_ptr<const Table>(std::shared_ptr<void>(), &table))),
      ids_(rows_.Ids()) {
  for (NamedColumn& column : rows_.columns) column.table = alias.empty() ? table.name : alias;
}

Relation ChangedTable::Scan() const {
  std::optional<NamedRelation> latest = binding_.environment().FindRelation(table_.name);
  QUERN_CHECK(latest.has_value() && latest->table != nullptr);
  TableNode node = *rows_.plan->As<TableNode>();
  node.table = std::move(latest->table);
  return {MakePlan(std::move(node)), rows_.columns};
}

std::vector<ColumnId> ChangedTable::ColumnsFor(const ExprPtr& expr,
                                               DeferredColumns& deferred) const {
  CheckStack();
  std::vector<ColumnId> ids;
  if (expr == nullptr) return ids;
  for (const ColumnId id : ColumnsOf(*expr)) {
    if (ids_.Has(id)) ids.push_back(id);
    const auto pending = deferred.subqueries.find(id);
    if (pending == deferred.subqueries.end()) continue;
    const ColumnSet used = UsedColumns(*pending->second.rows.plan, ids_);
    ids.insert(ids.end(), used.ids().begin(), used.ids().end());
    std::ranges::copy(ColumnsFor(pending->second.test, deferred), std::back_inserter(ids));
  }
  return ColumnSet(std::move(ids)).ids();
}

ExprPtr ChangedTable::Stored(const ExprPtr& expr) const {
  if (expr == nullptr) return nullptr;
  return RenumberColumns(
      expr, [&](ColumnId id) { return table_.columns.at(id - rows_.columns[0].id).stored.id; });
}

ExprPtr ChangedTable::AnswerSubquery(const ExprPtr& subquery, DeferredColumns& deferred,
                                     const std::vector<ExprPtr>& where) const {
  std::vector<ExprPtr> keys;
  AggregateNode distinct;
  for (const ColumnId id : ColumnsFor(subquery, deferred)) {
    distinct.keys.push_back(binding_.Compute(keys.emplace_back(binding_.Reference(id))));
  }
  Relation rows = keys.empty() ? OneRow() : Scan();
  if (!keys.empty()) rows.Filter(where);
  deferred.AddToPlan(binding_, rows, subquery);
  distinct.keys.push_back(binding_.Compute(subquery));
  std::vector<ColumnId> outputs;
  for (const Computed& key : distinct.keys) outputs.push_back(key.id);
  rows.Push(std::move(distinct));
  const std::vector<Batch> answers = binding_.Run(std::move(rows.plan), std::move(outputs));
  return MakeLookup(std::move(keys), subquery->type, answers);
}

ExprPtr ChangedTable::Answer(const ExprPtr& expr, DeferredColumns& deferred,
                             const std::vector<ExprPtr>& where) const {
  std::map<ColumnId, ExprPtr> answers;
  return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (!part->is_column() || ids_.Has(part->column)) return nullptr;
    ExprPtr& answer = answers[part->column];
    if (answer == nullptr) answer = AnswerSubquery(part, deferred, where);
    return answer;
  });
}

namespace {

// The conjuncts of WHERE. The plain ones narrow the rows for which its subqueries are run.
std::vector<ExprPtr> BindChangeCondition(const ChangedTable& table, ExpressionBinder& binder,
                                         const std::optional<sql::Expr>& where) {
  if (!where) return {};
  std::vector<ExprPtr> conditions = Conjuncts(binder.BindCondition(*where, {"WHERE"}));
  if (binder.deferred().subqueries.empty()) return conditions;
  const ColumnSet own = Scope{.columns = table.columns()}.AllColumns();
  std::vector<ExprPtr> known;
  bool is_guarded = false;  // Whether an earlier condition is missing from `known`.
  for (const ExprPtr& condition : conditions) {
    const bool is_plain = own.Covers(*condition) && IsDeterministic(*condition);
    is_guarded |= !is_plain;
    if (is_plain && !(is_guarded && MayFailOnData(*condition))) known.push_back(condition);
  }
  return Conjuncts(table.Answer(MakeConjunction(conditions), binder.deferred(), known));
}

}  // namespace
}  // namespace bind

ExprPtr BindDelete(const sql::Delete& statement, const Table& table, Environment& environment) {
  bind::Binding binding(environment);
  const bind::ChangedTable changed(binding, table, statement.alias);
  const bind::Scope scope = {.columns = changed.columns()};
  bind::ExpressionBinder binder(binding, scope);
  return changed.Stored(
      MakeConjunction(bind::BindChangeCondition(changed, binder, statement.where)));
}

BoundUpdate BindUpdate(const sql::Update& statement, const Table& table, Environment& environment) {
  bind::Binding binding(environment);
  const bind::ChangedTable changed(binding, table, statement.alias);
  const bind::Scope scope = {.columns = changed.columns()};
  bind::ExpressionBinder binder(binding, scope);
  std::vector<ExprPtr> where = bind::BindChangeCondition(changed, binder, statement.where);
  BoundUpdate update = {changed.Stored(MakeConjunction(where))};
  std::erase_if(where, [](const ExprPtr& condition) { return !IsDeterministic(*condition); });

  for (const TableColumn& column : table.columns)
    update.values.push_back(MakeColumn(column.stored.id, column.stored.type));
  std::vector<std::string> names;
  for (const sql::NamedExpr& assignment : statement.assignments) names.push_back(assignment.name);
  const std::vector<const TableColumn*> targets = bind::ResolveTargets(table, names);
  for (size_t i = 0; i < targets.size(); ++i) {
    const ExprPtr value =
        bind::BindAssignment(binding, binder, statement.assignments[i].value, *targets[i], {"SET"});
    update.values[targets[i] - table.columns.data()] =
        changed.Stored(changed.Answer(value, binder.deferred(), where));
  }
  return update;
}

}  // namespace quern::internal
