// Conditions of WHERE that a kept plan binds anew for each run.
#pragma once

#include "plan/binder.h"

namespace quern::internal::bind {

// Thrown while binding a plan to keep, by whatever may differ from one run to the next.
struct CannotBeKept final : std::exception {};

class OpenTests {
 public:
  // Stands for now() among the parameters.
  static constexpr size_t kNow = SIZE_MAX;

  // The parameters that were made constants anywhere but in an open test.
  std::vector<size_t>& built_in() { return built_in_; }

  // What stands in the plan for `test`. Its names, in the order of binding, mean `names`. It counts
  // as fallible only if the test is, since that can make a subquery's plan much slower.
  ExprPtr Leave(const sql::Expr& test, std::vector<ExprPtr> names, bool can_fail);
  // Binds each test that is left in `expr`.
  ExprPtr Fill(const ExprPtr& expr, Environment& environment) const;

 private:
  struct Test {
    const sql::Expr* written;
    std::shared_ptr<const Function> mark;
  };
  std::vector<Test> tests_;
  std::vector<size_t> built_in_;
};

}  // namespace quern::internal::bind
