// The conditions on a time column that stand for sets of times.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time_sets.h"
#include "catalog/table.h"
#include "function/expr.h"

namespace quern::internal {

// Exactly the times at which `condition` is true, if it compares nothing but the column `time`, or
// monotone functions of it, with constants.
std::optional<TimeSpans> SpansOf(const ExprPtr& condition, ColumnId time);

// The times at which all of `conditions` can be true. Removes those that say no more than that.
TimeSpans TakeSpans(std::vector<ExprPtr>& conditions, const std::optional<TimeColumn>& time);

// That `time`, a TIMESTAMP or DATE, is in one of the spans. Null if every time is.
ExprPtr MakeSpansCondition(const ExprPtr& time, const TimeSpans& spans);

std::string TimeText(int64_t time);
// Such as "all time", "from 2026-01-01 00:00:00" or "before 2026-01-01 00:00:00".
std::string SpansText(const TimeSpans& spans);

}  // namespace quern::internal
