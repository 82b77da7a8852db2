// Bounds on a table's time that come from a join or a subquery, as in ts >= (SELECT ...).
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Where the query would otherwise be refused, runs the side that has the bounds and keeps its rows.
// The table is then read only for the time between the bounds, and its events are told apart only
// by which two bounds they lie between. Layouts are chosen as if the bounds had been constants, so
// one that cuts a bucket sends that bucket to the events, or is refused.
void ResolveTimeBounds(Query& query, const PlanOptions& options);

}  // namespace quern::internal
