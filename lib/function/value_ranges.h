// Conditions on one column, as the values that pass them. Scans turn these into codes, and the
// planner into spans of time.
#pragma once

#include <optional>
#include <vector>

#include "function/expr.h"

namespace quern::internal {

// A place in the order of values: just before one, just after it, or beyond them all.
struct ValueEdge {
  enum class Side : uint8_t { kFirst, kBefore, kAfter, kLast };
  Side side;
  Datum value;  // For kBefore and kAfter, of the column's physical type and scale.
};

struct ValueRange {
  ValueEdge from;
  ValueEdge to;
};

struct ValueRanges {
  std::vector<ValueRange> ranges;  // Sorted, disjoint and not empty.
  bool with_null = false;

  // Whether every value of `other` is one of these. It does not know that no integer lies between
  // 1 and 2, so it may say no where the answer is yes.
  bool Covers(const ValueRanges& other) const;
  ValueRanges Intersect(const ValueRanges& other) const;
};

// The values of its one column for which `condition` is true. Nothing unless it is made of AND, OR
// and NOT over the bare column, IS NULL, and comparisons and IN lists of it with constants.
std::optional<ValueRanges> RangesOf(const Expr& condition);

}  // namespace quern::internal
