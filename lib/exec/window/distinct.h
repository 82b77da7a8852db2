// DISTINCT aggregates over frames, without a set of values for each frame.
#pragma once

#include "exec/window/partitions.h"
#include "function/aggregate.h"

namespace quern::internal {

// A row that passes a state's filter. It is the first with its arguments in each frame that holds
// it and begins at `first_from` or later.
struct Occurrence {
  uint32_t row;
  uint32_t first_from;
};
std::vector<Occurrence> FindOccurrences(const State& state, const Batch& input,
                                        const Context& context);

// The finished state of each frame. `state` must not depend on the order of its rows.
Vector DistinctStatesOfFrames(State state, const Batch& input, std::span<const RowRange> frames,
                              const Context& context);

}  // namespace quern::internal
