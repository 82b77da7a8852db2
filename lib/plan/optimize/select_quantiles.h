// Has aggregates select exact quantiles themselves, rather than hand on a list of all the values.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// The states that it makes cannot be merged by another aggregate, so it comes after a plan has been
// split into tasks.
void SelectQuantiles(Plan& root);

}  // namespace quern::internal
