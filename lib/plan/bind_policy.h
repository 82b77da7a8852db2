// Gives the SQL of policies its meaning. The environment is the policy's own: it has the tenant,
// and all rows of all tables.
#pragma once

#include "plan/binder.h"

namespace quern::internal {

// Throws if the condition is wrong, or cannot be a policy's.
Policy BindCreatePolicy(const sql::CreatePolicy& statement, const Table& table,
                        Environment& environment);

// Keeps bound policies with their tests of the tenant and the time left open, so that it holds
// nothing of any tenant. For one thread.
class PolicyCache {
 public:
  PolicyCache();
  ~PolicyCache();

  // For RowPolicy::condition. It runs the policy's subqueries. `table` has all of `policy.columns`.
  ExprPtr Bind(const Policy& policy, const Table& table, Environment& environment);

 private:
  struct Template;
  std::vector<std::unique_ptr<Template>> templates_;
};

// For each name in the condition that means a column of `table`, its position in `policy.columns`.
// Throws if a name means nothing.
std::vector<ColumnId> ResolvePolicy(const Policy& policy, const Table& table,
                                    Environment& environment);

}  // namespace quern::internal
