// Rewrites a bound query into one that gives the same rows for less work.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Pushes conditions down, orders joins, puts aggregates directly on their tables, prunes unused
// columns and chooses layouts. No TableNode is left. Throws kNotAnswerable as ChooseLayouts does.
void Optimize(Query& query, const PlanOptions& options);

// Two of its steps, for a plan without joins that is given its scans in between. Neither looks at
// a table's data.
void OptimizeBeforeLayouts(Query& query);
void OptimizeScans(Query& query);

}  // namespace quern::internal
