// -0.0 equals 0.0, so GROUP BY puts them in one group, yet functions such as atan2 and casts to
// text tell them apart. A grouping whose rows stand in for events, as a rollup's do, has to keep
// them apart as well.
#pragma once

#include "function/expr.h"

namespace quern::internal {

// A key that is equal only for values that no function can tell apart.
inline ExprPtr ToExactKey(ExprPtr key) {
  return IsFloat(key->type) ? MakeCall("$float_bits", {std::move(key)}) : key;
}

// The value that ToExactKey was given, which had this type.
inline ExprPtr FromExactKey(ExprPtr key, Type type) {
  return IsFloat(type) ? MakeCast(MakeCall("$from_float_bits", {std::move(key)}), type) : key;
}

}  // namespace quern::internal
