// Computes an expression for values that no selected row may have, so that a failure proves
// nothing.
#pragma once

#include "base/error.h"
#include "function/evaluate.h"
#include "function/sandboxed_call.h"
#include "segment/segment_column.h"

namespace quern::internal {

// Whether computing something for each code of the column beats computing it for these many rows.
inline bool PaysToTabulate(const SegmentColumn& column, size_t rows) {
  // A large dictionary is read several times faster from end to end than at random.
  const bool is_large = column.coding().kind == Coding::Kind::kUnsortedDictionary;
  return column.code_count() <= (is_large ? 2 * rows : rows / 2);
}

// `expr` is of the column at position 0. Nothing if it fails for one of the values, or could
// tell a tenant of them.
inline std::optional<Vector> TryEvaluate(const Expr& expr, const Vector& values,
                                         const Context& context) {
  if (context.sandbox != nullptr && !IsLeakproof(expr)) return std::nullopt;
  try {
    return Evaluate(expr, {{values}, values.size()}, context);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace quern::internal
