// Sets of times, as lists of spans.
#pragma once

#include <span>
#include <vector>

#include "base/time_grain.h"

namespace quern::internal {

// Spans that are sorted, disjoint and not empty.
using TimeSpans = std::vector<TimeSpan>;

// The set of the times in `spans`, which may overlap and be in any order.
TimeSpans SortedSpans(std::vector<TimeSpan> spans);
// Adds a span that starts no earlier than the last one does.
void Extend(TimeSpans& spans, TimeSpan span);
// Drops the times that are not in `span`.
void Clip(TimeSpans& spans, TimeSpan span);

TimeSpans Intersect(const TimeSpans& a, const TimeSpans& b);
TimeSpans Unite(TimeSpans a, const TimeSpans& b);
TimeSpans Subtract(const TimeSpans& a, const TimeSpans& b);
TimeSpans OtherTimes(const TimeSpans& spans);
// The buckets that hold any of the times.
TimeSpans WholeBuckets(const TimeSpans& spans, const TimeGrain& grain);

// Whether the set has all, or any, of the times in `span`, which is not empty.
bool Includes(std::span<const TimeSpan> spans, TimeSpan span);
bool Overlaps(const TimeSpans& spans, TimeSpan span);

// Unsigned, since all of time is longer than the greatest signed number.
inline uint64_t LengthOf(TimeSpan span) {
  return static_cast<uint64_t>(span.to) - static_cast<uint64_t>(span.from);
}

}  // namespace quern::internal
