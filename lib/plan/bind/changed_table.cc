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
  Environment& environment = binding_.environment();
  std::optional<NamedRelation> latest = table_.is_temporary ? environment.FindTemporary(table_.name)
                                                            : environment.FindRelation(table_.name);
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
  if (binding_.only_describes()) return NullConstant(subquery->type);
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

// Runs the subqueries of these conjuncts. The plain ones narrow the rows for which they are run.
std::vector<ExprPtr> AnswerConditions(const ChangedTable& table, DeferredColumns& deferred,
                                      std::vector<ExprPtr> conditions) {
  if (deferred.subqueries.empty()) return conditions;
  const ColumnSet own = Scope{.columns = table.columns()}.AllColumns();
  std::vector<ExprPtr> known;
  bool is_guarded = false;  // Whether an earlier condition is missing from `known`.
  for (const ExprPtr& condition : conditions) {
    const bool is_plain = own.Covers(*condition) && IsDeterministic(*condition);
    is_guarded |= !is_plain;
    if (is_plain && !(is_guarded && MayFailOnData(*condition))) known.push_back(condition);
  }
  return Conjuncts(table.Answer(MakeConjunction(conditions), deferred, known));
}

std::vector<ExprPtr> BindChangeCondition(const ChangedTable& table, ExpressionBinder& binder,
                                         const std::optional<sql::Expr>& where) {
  if (!where) return {};
  return AnswerConditions(table, binder.deferred(),
                          Conjuncts(binder.BindCondition(*where, {"WHERE"})));
}

// DELETE ... USING deletes the rows for which the other tables have a match, as EXISTS would.
std::vector<ExprPtr> BindDeleteUsing(Binding& binding, const ChangedTable& table,
                                     const sql::Delete& statement) {
  Relation others = BindFrom(binding, *statement.using_tables, {});
  std::vector<NamedColumn> columns = others.columns;
  columns.insert(columns.begin(), table.columns().begin(), table.columns().end());
  const Scope both = {.columns = columns};
  ExpressionBinder binder(binding, both);
  const ColumnSet own = Scope{.columns = table.columns()}.AllColumns();
  const ColumnId has_match = binding.AddColumn("found", TypeId::kBoolean);
  std::vector<ExprPtr> conditions;
  std::vector<ExprPtr> of_match;
  std::vector<ExprPtr> after_match = {binding.Reference(has_match)};
  for (ExprPtr& part :
       Conjuncts(statement.where ? binder.BindCondition(*statement.where, {"WHERE"}) : nullptr)) {
    (!own.Covers(*part)     ? of_match
     : MayFailOnData(*part) ? after_match
                            : conditions)
        .push_back(std::move(part));
  }
  conditions.insert(conditions.end(), after_match.begin(), after_match.end());
  binder.deferred().Filter(binding, others, MakeConjunction(std::move(of_match)));
  DeferredColumns exists;
  exists.subqueries.emplace(has_match,
                            DeferredSubquery{sql::Subquery::Kind::kExists, std::move(others)});
  return AnswerConditions(table, exists, std::move(conditions));
}

}  // namespace
}  // namespace bind

ExprPtr BindDelete(const sql::Delete& statement, const Table& table, Environment& environment) {
  bind::Binding binding(environment);
  const bind::ChangedTable changed(binding, table, statement.alias);
  if (statement.using_tables != nullptr) {
    return changed.Stored(MakeConjunction(bind::BindDeleteUsing(binding, changed, statement)));
  }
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
