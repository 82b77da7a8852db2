// Aggregating a table's events before they are joined, so that the join sees few rows and a rollup
// can serve the aggregate.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// After conditions have been pushed down and projections inlined.
void AggregateBeforeJoins(Plan& plan, PlanColumns& columns, const PlanOptions& options);

}  // namespace quern::internal
