// DISTINCT, around any state.
#pragma once

#include "function/aggregate.h"

namespace quern::internal {

// Collects each group's distinct arguments. What it stores and merges is those, as a BLOB; Finish
// runs the real accumulator over them.
class DistinctAccumulator : public Accumulator {
 public:
  virtual Vector Finish(size_t first, size_t count) = 0;
};

// Both arguments outlive it.
std::unique_ptr<DistinctAccumulator> MakeDistinctAccumulator(const State& state,
                                                             const Context& context);

}  // namespace quern::internal
