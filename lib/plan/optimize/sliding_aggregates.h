// The states of exact quantiles, funnels and sessions grow with their rows, so a state for each
// frame of a window would take quadratic time.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Has windows compute such aggregates themselves. Before anything is moved or pruned.
void SlideAggregatesOfWindows(Plan& plan, PlanColumns& columns);

}  // namespace quern::internal
