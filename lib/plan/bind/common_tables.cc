// WITH queries, recursive or not.
#include <algorithm>

#include "plan/bind/late_conditions.h"
#include "plan/bind/queries.h"
#include "plan/recursive_query.h"

namespace quern::internal::bind {

// The name of a recursive query, while its step is being bound.
struct RecursiveName {
  const sql::CommonTable& table;
  Schema schema;
  bool is_used = false;
};

namespace {

// A column keeps the type of the first rows, so a step that would round is an error. But `SELECT 1`
// and `SELECT NULL` say little about the values to come, and those types widen.
Type WidenedType(Type first, Type step) {
  if (first.id() == TypeId::kList && step.id() == TypeId::kList) {
    return Type::List(WidenedType(first.element(), step.element()));
  }
  if (first == TypeId::kNull) return step;
  const bool only_widens = (IsInteger(first) && IsInteger(step)) ||
                           (first.id() == TypeId::kDecimal && step.id() == TypeId::kDecimal) ||
                           (first == TypeId::kDate && step == TypeId::kTimestamp);
  if (!only_widens || first == step) return first;
  if (first.id() != TypeId::kDecimal) return CommonType(first, step).value_or(first);
  constexpr int kMostDigits = 38;
  return Type::Decimal(kMostDigits, first.scale());
}

// Returns whether a type has changed.
bool WidenColumns(const Binding& binding, const Relation& step, RecursiveName& recursion) {
  if (step.columns.size() != recursion.schema.size()) {
    Invalid("the recursive query ", Quoted(recursion.table.name), " starts with ",
            recursion.schema.size(), " columns, and its step gives ", step.columns.size());
  }
  bool changed = false;
  for (size_t i = 0; i < step.columns.size(); ++i) {
    Type& type = recursion.schema[i].type;
    const Type wider = WidenedType(type, binding.field(step.columns[i].id).type);
    changed |= std::exchange(type, wider) != wider;
  }
  return changed;
}

Query QueryWithTypes(Binding& binding, Relation rows, const Schema& schema) {
  std::vector<ExprPtr> values = rows.Values(binding);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = MakeCast(values[i], schema[i].type, CastMode::kAssign);
  }
  rows.Project(binding, std::move(values), rows.Names());
  Query query = binding.Detach(std::move(rows.plan), rows.Ids());
  query.schema = schema;
  return query;
}

// The last query of the union is the step, if it reads `table`. Those before it give the first
// rows. Sets `is_random` if the rows would differ from one run to the next.
Relation BindRecursive(Binding& binding, const sql::CommonTable& table,
                       const sql::SetOperation& operation, const Scope& scope, bool& is_random) {
  const Binding::DepthGuard depth_guard(binding, 4);
  const sql::Query& query = *table.query;
  Scope with = {.outer = &scope, .common_tables = query.with};
  std::vector<Relation> inputs;
  for (const sql::QueryPtr& input :
       std::span(operation.inputs).first(operation.inputs.size() - 1)) {
    inputs.push_back(BindRelation(binding, *input, with));
  }
  Relation first = inputs.size() == 1 ? std::move(inputs[0])
                                      : CombineRelations(binding, operation, std::move(inputs));
  RecursiveName recursion = {table, SchemaOf(binding, first)};
  for (size_t i = 0; i < std::min(table.columns.size(), recursion.schema.size()); ++i) {
    recursion.schema[i].name = table.columns[i];
  }
  const Scope itself = {.outer = &scope, .recursion = &recursion};
  with.outer = &itself;
  Relation step = BindRelation(binding, *operation.inputs.back(), with);
  if (!recursion.is_used) {
    inputs.clear();
    inputs.push_back(std::move(first));
    inputs.push_back(std::move(step));
    with.outer = &scope;
    return BindOrderAndLimit(binding, CombineRelations(binding, operation, std::move(inputs)),
                             query, with);
  }

  if (binding.late_conditions() != nullptr) throw NotCacheable();
  if (operation.by_name || !query.order_by.empty() || query.limit || query.offset) {
    Invalid("the UNION of the recursive query ", Quoted(table.name),
            " takes no BY NAME, ORDER BY or LIMIT; put them in the query that reads it");
  }
  while (WidenColumns(binding, step, recursion)) {
    step = BindRelation(binding, *operation.inputs.back(), with);
  }
  if (scope.UsedBy(*first.plan) || scope.UsedBy(*step.plan)) {
    Fail(ErrorCode::kUnsupported, "the recursive query ", Quoted(table.name),
         " cannot refer to the query around it; give it those rows to start from, and join it");
  }
  is_random = !IsRepeatable(*first.plan) || !IsRepeatable(*step.plan);
  return RelationOf(
      binding,
      SourceOfRecursion(Concat("recursive ", table.name),
                        {&table, QueryWithTypes(binding, std::move(first), recursion.schema),
                         QueryWithTypes(binding, std::move(step), recursion.schema), !operation.all,
                         binding.environment().options()}));
}

// A WITH query is bound anew for each use, so that each is optimized in its place. One that makes
// random values is run now, since all uses must see the same rows.
Relation BindCommonTable(Binding& binding, const sql::CommonTable& table, const Scope& scope) {
  std::vector<Binding::FixedRows>& fixed = binding.fixed_rows();
  const auto known = std::ranges::find(fixed, table.query.get(), &Binding::FixedRows::query);
  if (known != fixed.end()) return RelationOf(binding, known->source);

  const auto* operation = std::get_if<sql::SetOperation>(&table.query->body);
  bool is_random = false;
  Relation relation =
      table.recursive && operation != nullptr && operation->kind == sql::SetOperation::Kind::kUnion
          ? BindRecursive(binding, table, *operation, scope, is_random)
          : BindRelation(binding, *table.query, scope);
  relation.Rename(table.name, table.columns);
  is_random |= !IsRepeatable(*relation.plan);
  if (!is_random || scope.UsedBy(*relation.plan)) return relation;
  TableSource rows = RunNow(binding, table.name, std::move(relation));
  fixed.push_back({table.query.get(), rows});
  return RelationOf(binding, std::move(rows));
}

}  // namespace

std::optional<Relation> FindCommonTable(Binding& binding, std::string_view name,
                                        const Scope& scope) {
  for (const Scope* level = &scope; level != nullptr; level = level->visible_outer()) {
    const std::span<const sql::CommonTable> tables = level->common_tables;
    binding.CountSteps(tables.size() / 64);
    for (size_t i = tables.size(); i-- > 0;) {
      if (!SameName(tables[i].name, name)) continue;
      return BindCommonTable(binding, tables[i],
                             {.outer = level->outer, .common_tables = tables.first(i)});
    }
    if (RecursiveName* own = level->recursion; own != nullptr && SameName(own->table.name, name)) {
      own->is_used = true;
      return RelationOf(binding, {own->table.name, own->schema, PreviousRound{&own->table}, 1});
    }
  }
  return std::nullopt;
}

}  // namespace quern::internal::bind
