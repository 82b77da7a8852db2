// How an expression of one column changes as the column's value grows.
#pragma once

#include <optional>
#include <vector>

#include "function/expr.h"

namespace quern::internal {

// Rising and falling include staying the same for a while.
enum class Trend { kFalling = -1, kConstant = 0, kRising = 1 };

// The trend of `expr` over all values of `variable`, which is a column or another part of it.
// Nothing if it has none, or reads anything else. A rising or falling expression is NULL only where
// the variable is.
std::optional<Trend> TrendOf(const ExprPtr& expr, const ExprPtr& variable);

// Expressions of the column `time` such that, if each has the same value at both ends of a span of
// time, then `expr` has one value throughout it. For month(ts + x) that is the start of the month
// of ts + x. Nothing if `expr` reads another column, or is random.
std::optional<std::vector<ExprPtr>> WitnessesOfConstancy(const ExprPtr& expr, const ExprPtr& time);

// Turns f(time, CASE WHEN c THEN a ELSE b END) into CASE WHEN c THEN f(time, a) ELSE f(time, b)
// END, whose results may each be of time alone. Returns `expr` if it has no such CASE.
ExprPtr LiftChoice(const ExprPtr& expr, ColumnId time);

// Puts a bucket of the column `time` in its place wherever that cannot change the result, whatever
// the other columns hold: in date_diff('day', x, time), and in time >= x where x is a date.
ExprPtr CoarsenTime(const ExprPtr& expr, ColumnId time);

}  // namespace quern::internal
