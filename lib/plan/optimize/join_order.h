// Which inputs to join first, and which of two to hold in memory.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// After conditions have been pushed down.
void OrderJoins(PlanPtr& plan);

}  // namespace quern::internal
