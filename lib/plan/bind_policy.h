// Gives the SQL of policies its meaning. The environment is the policy's own: it has the tenant,
// and all rows of all tables.
#pragma once

#include "plan/binder.h"

namespace quern::internal {

// Throws if the condition is wrong, or cannot be a policy's.
Policy BindCreatePolicy(const sql::CreatePolicy& statement, const Table& table,
                        Environment& environment);

// For RowPolicy::condition. It runs the policy's subqueries. `table` has all of `policy.columns`.
ExprPtr BindPolicy(const Policy& policy, const Table& table, Environment& environment);

// For each name in the condition that means a column of `table`, its position in `policy.columns`.
// Throws if a name means nothing.
std::vector<ColumnId> ResolvePolicy(const Policy& policy, const Table& table,
                                    Environment& environment);

}  // namespace quern::internal
