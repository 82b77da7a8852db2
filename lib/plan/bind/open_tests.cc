#include "plan/bind/open_tests.h"

#include <algorithm>

#include "plan/bind/expression.h"
#include "plan/fallible.h"

namespace quern::internal::bind {

ExprPtr OpenTests::Leave(const sql::Expr& test, std::vector<ExprPtr> names, bool can_fail) {
  const auto refuse = [](auto&&...) -> Vector { throw CannotBeKept(); };
  ExprPtr call =
      MakeHostCall({.name = Concat("$", tests_.size()), .kernel = refuse, .can_fail = can_fail},
                   TypeId::kBoolean, std::move(names));
  tests_.push_back({&test, call->function});
  return call;
}

ExprPtr OpenTests::Fill(const ExprPtr& expr, Environment& environment) const {
  return Rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
    if (!node->is_call() || !node->function->from_host) return nullptr;
    const auto test = std::ranges::find(tests_, node->function, &Test::mark);
    QUERN_CHECK(test != tests_.end());
    std::vector<ExprPtr> names = node->args;
    for (ExprPtr& name : names) name = Fill(name, environment);
    Binding binding(environment);
    const Scope no_names;
    return ExpressionBinder(binding, no_names).BindAgain(*test->written, names);
  });
}

ExprPtr ExpressionBinder::BindWhere(const sql::Expr& condition) {
  OpenTests* open = binding_.open_tests();
  if (open == nullptr) return BindCondition(condition, {"WHERE"});
  if (const auto* call = condition.As<sql::Call>(); call != nullptr && call->name == "and") {
    std::vector<ExprPtr> tests;
    tests.reserve(call->args.size());
    for (const sql::Expr& test : call->args) tests.push_back(BindWhere(test));
    return MakeCall("and", std::move(tests));
  }
  const size_t built_in = open->built_in().size();
  const size_t subqueries = promises_.subqueries.size();
  const size_t random_values = promises_.random_values.size();
  names_bound_.emplace();
  ExprPtr test = BindCondition(condition, {"WHERE"});
  std::vector<ExprPtr> names = *std::exchange(names_bound_, std::nullopt);
  if (open->built_in().size() == built_in || names.empty() || !IsDeterministic(*test) ||
      promises_.subqueries.size() != subqueries ||
      promises_.random_values.size() != random_values) {
    return test;
  }
  open->built_in().resize(built_in);
  return open->Leave(condition, std::move(names), MayFailOnData(*test));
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
