#include "plan/bind/late_conditions.h"

#include <algorithm>

#include "plan/bind/expression.h"
#include "plan/fallible.h"
#include "sql/error_offset.h"

namespace quern::internal::bind {
namespace {

bool IsParameterOrTenant(const sql::Expr& value) {
  const auto* call = value.As<sql::Call>();
  return call != nullptr ? call->name == "current_tenant" : value.As<sql::Parameter>() != nullptr;
}

bool ComparesWithValue(const sql::Expr& test) {
  const auto* call = test.As<sql::Call>();
  return call != nullptr && IsComparison(call->name) && call->args.size() == 2 &&
         call->args[0].As<sql::ColumnName>() != nullptr && IsParameterOrTenant(call->args[1]);
}

}  // namespace

ExprPtr LateConditions::AddPlaceholder(const sql::Expr& test, std::vector<ExprPtr> names,
                                       bool can_fail) {
  const auto refuse = [](auto&&...) -> Vector { throw NotCacheable(); };
  ExprPtr call = MakeHostCall(
      {.name = Concat("$", conditions_.size()), .kernel = refuse, .can_fail = can_fail},
      TypeId::kBoolean, std::move(names));
  conditions_.push_back({&test, call->function, ComparesWithValue(test)});
  return call;
}

void LateConditions::RequireOnlyPlaceholders(const ExprPtr& expr) const {
  Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    if (node->is_call() && node->function->from_host &&
        std::ranges::count(conditions_, node->function, &Condition::placeholder) == 0) {
      throw NotCacheable();
    }
    return nullptr;
  });
}

ExprPtr LateConditions::BindPlaceholders(const ExprPtr& expr, Environment& environment) const {
  return Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    if (!node->is_call() || !node->function->from_host) return nullptr;
    std::vector<ExprPtr> names = node->args;
    for (ExprPtr& name : names) name = BindPlaceholders(name, environment);
    return Bind(*node, names, environment);
  });
}

ExprPtr LateConditions::Bind(const Expr& placeholder, std::span<const ExprPtr> names,
                             Environment& environment) const {
  const auto test = std::ranges::find(conditions_, placeholder.function, &Condition::placeholder);
  QUERN_CHECK(test != conditions_.end());
  const sql::Expr& written = *test->written;
  if (!test->compares_with_value) {
    Binding binding(environment);
    const Scope no_names;
    return ExpressionBinder(binding, no_names).BindAgain(written, names);
  }
  const sql::Call& call = *written.As<sql::Call>();
  const auto* parameter = call.args[1].As<sql::Parameter>();
  Datum value =
      parameter != nullptr ? environment.Parameter(parameter->index) : environment.Tenant();
  std::vector<ExprPtr> args = {names[0], MakeConstant(std::move(value))};
  ReadLiteralsAsReals(call.args, args);
  return sql::AtOffset(written.offset, [&] { return MakeCall(call.name, std::move(args)); });
}

ExprPtr ExpressionBinder::BindWhere(const sql::Expr& condition) {
  LateConditions* late = binding_.late_conditions();
  if (late == nullptr) return BindCondition(condition, {"WHERE"});
  if (const auto* call = condition.As<sql::Call>(); call != nullptr && call->name == "and") {
    std::vector<ExprPtr> tests;
    tests.reserve(call->args.size());
    for (const sql::Expr& test : call->args) tests.push_back(BindWhere(test));
    return MakeCall("and", std::move(tests));
  }
  const size_t built_in = late->built_in().size();
  const size_t columns = binding_.column_count();
  names_bound_.emplace();
  ExprPtr test = BindCondition(condition, {"WHERE"});
  std::vector<ExprPtr> names = *std::exchange(names_bound_, std::nullopt);
  // Subqueries, lambdas and random values add columns. Bound apart from the query, those would get
  // ids that it has given to others.
  if (late->built_in().size() == built_in || names.empty() || !IsDeterministic(*test) ||
      binding_.column_count() != columns) {
    return test;
  }
  late->built_in().resize(built_in);
  return late->AddPlaceholder(condition, std::move(names), MayFailOnData(*test));
}

ExprPtr ExpressionBinder::BindAgain(const sql::Expr& test, std::span<const ExprPtr> names) {
  names_given_ = names;
  return BindCondition(test, {"WHERE"});
}

ExprPtr ExpressionBinder::BindOrRecallName(const sql::ColumnName& name) {
  if (!names_given_.empty()) return std::exchange(names_given_, names_given_.subspan(1)).front();
  ExprPtr meaning = BindName(name);
  if (names_bound_) names_bound_->push_back(meaning);
  return meaning;
}

}  // namespace quern::internal::bind
