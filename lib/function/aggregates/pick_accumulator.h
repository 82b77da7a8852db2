// The state of arg_min and arg_max, and of the aggregates that are built on them.
#pragma once

#include "function/aggregate.h"

namespace quern::internal {

// Its arguments are a value and a key. A state is the key and then the value, encoded as in a list,
// so the bytes order as the pairs do. Ties between keys go to the least or greatest value, whatever
// order the rows come in.
std::unique_ptr<Accumulator> MakePickAccumulator(Type key, bool greatest);

}  // namespace quern::internal
