// From a plan to the operators that run it.
#pragma once

#include "column/source.h"
#include "plan/plan.h"

namespace quern::internal {

// Optimizes a bound query and builds its operators. The source's columns are `query.outputs`, and
// it needs nothing more of the query. The plan is used up; `query.schema` is left as it was.
SourcePtr Compile(Query& query, const PlanOptions& options);

// Uses up the plan's scans and sources. The other nodes can be built again.
SourcePtr BuildOperators(Query& optimized, const PlanOptions& options);
// Also gives each node's operator to `watch`, and uses what it returns in its place.
using WatchOperator = absl::FunctionRef<SourcePtr(const Plan& node, SourcePtr source)>;
SourcePtr BuildOperators(Query& optimized, const PlanOptions& options, WatchOperator watch);

}  // namespace quern::internal
