// Rollups of format version 1, some of whose functions have since been corrected.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

// Where today's functions can say what the rollup computed, rewrites its definition to say so.
// Where they cannot, marks it as outdated.
void UpgradeVersion1Rollup(Rollup& rollup);

// Version 1 stored `a / 100`, `a / 100.0`, `a / 1e2` and `a::DOUBLE / 100` alike. This gives the
// quotients in a query the one form that the upgrade leaves, if their operands are exact numbers or
// integers that were cast to DOUBLE.
ExprPtr WithVersion1Quotients(const ExprPtr& expr);

}  // namespace quern::internal
