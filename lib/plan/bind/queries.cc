#include "plan/bind/queries.h"

#include "function/evaluate.h"
#include "plan/bind/parameter_types.h"
#include "sql/parser.h"

namespace quern::internal {
namespace bind {
namespace {

std::optional<uint64_t> BindRowCount(Binding& binding, const std::optional<sql::Expr>& expr,
                                     std::string_view clause, const Scope& scope) {
  if (!expr) return std::nullopt;
  const auto* parameter = expr->As<sql::Parameter>();
  if (ParameterTypes* types = binding.environment().parameter_types(); types && parameter) {
    types->Expect(parameter->index, TypeId::kBigInt);
  }
  Datum count = BindValue(binding, *expr, clause, scope);
  if (!IsInteger(count.type())) {
    count = EvaluateConstant(*MakeCast(MakeConstant(count), TypeId::kBigInt, CastMode::kAssign));
  }
  if (count.is_null()) return std::nullopt;
  if (count.as<int64_t>() < 0) Invalid(clause, " is zero or more, not ", count);
  return count.as<int64_t>();
}

}  // namespace

std::optional<LimitNode> BindLimit(Binding& binding, const sql::Query& query, const Scope& scope) {
  const LimitNode limit = {BindRowCount(binding, query.limit, "LIMIT", scope),
                           BindRowCount(binding, query.offset, "OFFSET", scope).value_or(0)};
  return limit.limit || limit.offset > 0 ? std::optional(limit) : std::nullopt;
}

Relation BindRelation(Binding& binding, const sql::Query& query, const Scope& scope) {
  const Binding::DepthGuard depth_guard(binding, 4);
  binding.CountSteps(kStepsOfQuery);
  const Scope with = {.outer = &scope, .common_tables = query.with};
  if (const auto* select = std::get_if<sql::Select>(&query.body)) {
    return BindSelect(binding, *select, query, with);
  }
  const auto* values = std::get_if<sql::Values>(&query.body);
  Relation rows = values != nullptr
                      ? BindValues(binding, *values, with)
                      : BindSetOperation(binding, std::get<sql::SetOperation>(query.body), with);
  if (query.order_by.empty() && !query.limit && !query.offset) return rows;
  return BindOrderAndLimit(binding, std::move(rows), query, with);
}

}  // namespace bind

Query BindQuery(const sql::Query& query, Environment& environment) {
  bind::Binding binding(environment);
  return bind::FinishQuery(binding, bind::BindRelation(binding, query, {}));
}

void CheckView(const sql::CreateView& statement, bool is_temporary, Environment& environment) {
  bind::Binding binding(environment);
  const sql::QueryPtr query = sql::ParseQuery(statement.sql);
  const auto bind_query = [&] { return bind::BindRelation(binding, *query, {}); };
  is_temporary ? bind_query() : binding.InStoredView(bind_query);
}

Query QueryOf(TableSource source) {
  Query query = {.schema = source.schema};
  SourceNode node = {std::move(source.label), {}, std::move(source.open), source.rows};
  for (const Field& field : query.schema) {
    query.outputs.push_back(query.columns.Add(field.name, field.type));
    node.columns.push_back({query.outputs.back(), node.columns.size()});
  }
  query.root = MakePlan(std::move(node));
  return query;
}

}  // namespace quern::internal
