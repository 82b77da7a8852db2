// An exact quantile's state is a list of all values, so a state for each frame takes quadratic
// time.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Has windows compute such quantiles themselves. Before anything is moved or pruned.
void SlideWindowQuantiles(Plan& plan, PlanColumns& columns);

}  // namespace quern::internal
