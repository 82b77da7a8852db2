// Drops the sorts of subqueries whose order nothing above them can see.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

void DropNeedlessSorts(PlanPtr& root);

}  // namespace quern::internal
