#include "plan/bind/late_conditions.h"

#include <algorithm>

#include "plan/bind/expression.h"
#include "plan/fallible.h"

namespace quern::internal::bind {

ExprPtr LateConditions::AddPlaceholder(const sql::Expr& test, std::vector<ExprPtr> names,
                                       bool can_fail) {
  const auto refuse = [](auto&&...) -> Vector { throw NotCacheable(); };
  ExprPtr call = MakeHostCall(
      {.name = Concat("$", conditions_.size()), .kernel = refuse, .can_fail = can_fail},
      TypeId::kBoolean, std::move(names));
  conditions_.push_back({&test, call->function});
  return call;
}

ExprPtr LateConditions::BindPlaceholders(const ExprPtr& expr, Environment& environment) const {
  return Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    if (!node->is_call() || !node->function->from_host) return nullptr;
    const auto test = std::ranges::find(conditions_, node->function, &Condition::placeholder);
    QUERN_CHECK(test != conditions_.end());
    std::vector<ExprPtr> names = node->args;
    for (ExprPtr& name : names) name = BindPlaceholders(name, environment);
    Binding binding(environment);
    const Scope no_names;
    return ExpressionBinder(binding, no_names).BindAgain(*test->written, names);
  });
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
  const size_t subqueries = deferred_.subqueries.size();
  const size_t random_values = deferred_.random_values.size();
  names_bound_.emplace();
  ExprPtr test = BindCondition(condition, {"WHERE"});
  std::vector<ExprPtr> names = *std::exchange(names_bound_, std::nullopt);
  if (late->built_in().size() == built_in || names.empty() || !IsDeterministic(*test) ||
      deferred_.subqueries.size() != subqueries ||
      deferred_.random_values.size() != random_values) {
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
