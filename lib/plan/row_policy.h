// Limiting a query to the rows that a tenant may see.
//
// The binder knows nothing of policies, so one bound query serves every tenant. Optimize gives each
// TableNode its RowPolicy before anything else, and ScanPlanner makes that the first condition of
// each scan. It cannot fail, so a scan tests it before any condition of the query.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// A table's policies, worked out for one tenant and one statement.
struct RowPolicy {
  // Of stored columns. What it looks up in other tables is constants by now. It cannot fail.
  ExprPtr condition;
  // All that the policies read, even where `condition` has been simplified.
  std::vector<ColumnId> columns;
};

class RowPolicies {
 public:
  virtual ~RowPolicies() = default;

  // Null if no policy opens the table.
  virtual std::shared_ptr<const RowPolicy> Of(const Table& table) = 0;
};

// If not, the policy opens no row. A table of a snapshot, or a restored one, may be older than a
// column.
bool HasColumnsOf(const Table& table, const Policy& policy);

// Sets TableNode::policy for every stored table of the plan. Does nothing without
// `options.policies`.
void ApplyPolicies(Plan& plan, const PlanOptions& options);
void ApplyPolicy(TableNode& node, const PlanOptions& options);

// The conjuncts of a policy's condition. There are none if every row passes.
std::vector<ExprPtr> TestsOf(const ExprPtr& condition);

// A policy in terms of a rollup's keys.
struct RollupPolicy {
  ExprPtr condition;
  // The time for which it holds. A bucket of which only some events pass is left out.
  TimeSpans spans;
};

// Whether each column of the policy is a key of the rollup, as is usual. The policy then holds for
// all of its buckets.
bool HasColumnsAsKeys(const Rollup& rollup, const RowPolicy& policy);

// Nothing if the rollup lacks what the policy reads. The rollup then does not exist for the tenant.
std::optional<RollupPolicy> PolicyOfRollup(const RowPolicy& policy, const Table& table,
                                           const Rollup& rollup);

}  // namespace quern::internal
