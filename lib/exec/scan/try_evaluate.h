// Computes an expression for values that no selected row may have, so that a failure proves
// nothing.
#pragma once

#include "base/error.h"
#include "function/evaluate.h"

namespace quern::internal {

// `expr` is of the column at position 0. Nothing if it fails for one of the values.
inline std::optional<Vector> TryEvaluate(const Expr& expr, const Vector& values,
                                         const Context& context) {
  try {
    return Evaluate(expr, {{values}, values.size()}, context);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace quern::internal
