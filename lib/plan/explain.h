// EXPLAIN: the optimized plan as an indented tree, a line for each row of the result. A line for
// each rollup that was passed over follows.
#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"

namespace quern::internal {

// Both take a bound query, optimize it, and use it up.
std::vector<std::string> Explain(Query& query, const PlanOptions& options);

// Also runs it, throws its rows away, and adds each operator's rows and time.
std::vector<std::string> ExplainAnalyze(Query& query, const PlanOptions& options,
                                        const Context& context);

}  // namespace quern::internal
