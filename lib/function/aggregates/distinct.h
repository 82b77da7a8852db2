// DISTINCT, around any state.
#pragma once

#include "function/aggregate.h"

namespace quern::internal {

// Collects each group's distinct arguments. What it stores and merges is those, as a BLOB; Finish
// runs the state's own accumulator over them. Both arguments outlive it.
std::unique_ptr<Accumulator> MakeDistinctAccumulator(const State& state, const Context& context);

}  // namespace quern::internal
