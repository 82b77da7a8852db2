// Rollups serve an aggregate that stands directly on its table. This moves out of the way what
// commonly stands between the two.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// For tables with rollups: aggregates each input of a UNION ALL apart, and makes an unnest part of
// its table's node. Runs after projections have been inlined.
void BringAggregatesToTables(PlanPtr& plan, PlanColumns& columns);

bool ReadsTableWithRollups(const Plan& plan);

}  // namespace quern::internal
