// Selecting from a rollup by its name.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// One row for each group of the rollup that `node` names, with the tail's events merged in.
PlanPtr PlanNamedRollup(const TableNode& node, PlanColumns& columns, const PlanOptions& options);

}  // namespace quern::internal
