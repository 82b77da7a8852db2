// Conditions of WHERE that depend on parameters. A cached plan has a placeholder for each, which is
// bound again for every run.
#pragma once

#include "plan/binder.h"

namespace quern::internal::bind {

// Thrown while binding a plan for the cache, by anything that may differ from one run to the next.
struct NotCacheable final : std::exception {};

class LateConditions {
 public:
  // Stands for now() or current_tenant() among the parameters.
  static constexpr size_t kVarying = SIZE_MAX;

  // The parameters that became constants outside any late condition. The plan can be reused only
  // while they keep their values.
  std::vector<size_t>& built_in() { return built_in_; }

  // Returns the placeholder for `test`. `names` are the meanings of its column names, in the order
  // in which they are bound. Pass `can_fail` only if the condition can, since a fallible condition
  // can make a subquery's plan much slower.
  ExprPtr AddPlaceholder(const sql::Expr& test, std::vector<ExprPtr> names, bool can_fail);
  // Placeholders pass for a host's functions. Throws NotCacheable if `expr` has another such call,
  // since its kernel may hold what is good for only one run.
  void RequireOnlyPlaceholders(const ExprPtr& expr) const;
  // Replaces each placeholder in `expr` by its condition, bound with this run's parameters.
  ExprPtr BindPlaceholders(const ExprPtr& expr, Environment& environment) const;
  // The same for one placeholder. `names` stand for its arguments, and hold no placeholder.
  ExprPtr Bind(const Expr& placeholder, std::span<const ExprPtr> names,
               Environment& environment) const;

 private:
  struct Condition {
    const sql::Expr* written;
    std::shared_ptr<const Function> placeholder;
    // It is as simple as `tenant = ?`, which most are, and can be bound without a binder.
    bool compares_with_value;
  };
  std::vector<Condition> conditions_;
  std::vector<size_t> built_in_;
};

}  // namespace quern::internal::bind
