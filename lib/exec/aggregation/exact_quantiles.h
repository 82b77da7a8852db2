// Exact quantiles of numbers and times, found by selection. A group may be larger than memory.
#pragma once

#include "function/aggregate.h"

namespace quern::internal {

struct Quantile {
  double fraction;
  bool interpolates;  // As quantile_cont does, and quantile_disc does not.
};

// Whether `values` is a state that only collects values, of a type that can be selected from.
bool CanSelectQuantiles(const State& values);

// Stands in for such a state within one query, and gives the list of these quantiles instead of the
// list of all values.
State MakeQuantileState(State values, std::vector<Quantile> quantiles);

}  // namespace quern::internal
