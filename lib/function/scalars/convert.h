// Converting values from one plain type to another. cast.cc builds CAST from these.
#pragma once

#include "function/expr.h"

namespace quern::internal {

struct Conversion {
  // Gives NULL for a value that does not convert. Empty if no value of the type does.
  Kernel kernel;
  bool can_fail = true;
};

// Neither type is a list, and `from` is not JSON. Unless `may_round`, a value that would lose
// digits or its time of day does not convert.
Conversion ConversionBetween(Type from, Type to, bool may_round);

}  // namespace quern::internal
