// Gives each span of a query's time to the cheapest layout that is exact for it.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Replaces every TableNode with scans, or throws kNotAnswerable. It runs after conditions have been
// pushed into TableNodes and unused columns pruned; rollups serve an AggregateNode that stands
// directly on its TableNode.
void ChooseLayouts(Query& query, const PlanOptions& options);

}  // namespace quern::internal
