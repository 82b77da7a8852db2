// Aggregates that have DISTINCT states.
#pragma once

#include "exec/aggregation.h"

namespace quern::internal {

// Finding a state's distinct arguments is itself a grouping: by the keys and those arguments. So
// one pass over the input feeds such a grouping for each set of arguments, and one more for the
// other states. Each runs in parallel and spills like any other. Reads all of `input`, and returns
// the aggregate's result.
SourcePtr AggregateWithDistinctStates(Source& input, const AggregationSpec& spec,
                                      const Context& context);

}  // namespace quern::internal
