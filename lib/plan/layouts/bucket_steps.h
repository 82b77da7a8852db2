// Finding the buckets of time within which an expression changes its value.
#pragma once

#include <optional>
#include <vector>

#include "base/time_sets.h"
#include "function/expr.h"

namespace quern::internal {

// Tries `expr`, which reads only the column `time`, at both ends of each bucket that meets `spans`.
// Returns a time inside each bucket on which it may not be constant. Nothing if there are more than
// a few, or if the ends do not tell.
std::optional<std::vector<int64_t>> StepsWithinBuckets(const ExprPtr& expr, const ExprPtr& time,
                                                       const TimeGrain& grain,
                                                       const TimeSpans& spans);

// Whole hours that meet `spans`, and in which `condition` is never true. It reads only `time`.
TimeSpans TimesRuledOutBy(const ExprPtr& condition, const ExprPtr& time, const TimeSpans& spans);

}  // namespace quern::internal
