// The kNotAnswerable error: what is gone, why each rollup falls short, and what would work.
#pragma once

#include "plan/layouts/choice.h"

namespace quern::internal {

// `choice` has gaps.
[[noreturn]] void RefuseQuery(const AggregateRequest& request, const LayoutChoice& choice,
                              const PlanOptions& options);

// For EXPLAIN: a line for each rollup that the choice does not read, with the reason.
std::vector<std::string> WhyPassedOver(const AggregateRequest& request, const LayoutChoice& choice,
                                       const PlanOptions& options);

// For a DELETE or UPDATE of the events that `request` asks about, some of which, in `gap`, the
// matched rollup cannot tell from others.
[[noreturn]] void RefuseChange(const AggregateRequest& request, const RollupMatch& match,
                               TimeSpan gap);

}  // namespace quern::internal
