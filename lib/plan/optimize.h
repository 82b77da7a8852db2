// Rewrites a bound query into one that gives the same rows for less work.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Pushes conditions down, orders joins, puts aggregates directly on their tables, prunes unused
// columns and chooses layouts. No TableNode is left. Throws kNotAnswerable as ChooseLayouts does.
void Optimize(Query& query, const PlanOptions& options);

}  // namespace quern::internal
