#include "base/time_sets.h"

#include <algorithm>

namespace quern::internal {

TimeSpans SortedSpans(std::vector<TimeSpan> spans) {
  std::ranges::sort(spans, {}, &TimeSpan::from);
  TimeSpans sorted;
  for (const TimeSpan span : spans) Extend(sorted, span);
  return sorted;
}

void Extend(TimeSpans& spans, TimeSpan span) {
  if (span.empty()) return;
  if (spans.empty() || spans.back().to < span.from) return spans.push_back(span);
  spans.back().to = std::max(spans.back().to, span.to);
}

void Clip(TimeSpans& spans, TimeSpan span) {
  for (TimeSpan& each : spans) each = {std::max(each.from, span.from), std::min(each.to, span.to)};
  std::erase_if(spans, [](TimeSpan each) { return each.empty(); });
}

TimeSpans Intersect(const TimeSpans& a, const TimeSpans& b) {
  TimeSpans both;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size(); a[i].to < b[j].to ? ++i : ++j) {
    Extend(both, {std::max(a[i].from, b[j].from), std::min(a[i].to, b[j].to)});
  }
  return both;
}

TimeSpans Unite(TimeSpans a, const TimeSpans& b) {
  a.insert(a.end(), b.begin(), b.end());
  return SortedSpans(std::move(a));
}

TimeSpans Subtract(const TimeSpans& a, const TimeSpans& b) { return Intersect(a, OtherTimes(b)); }

TimeSpans OtherTimes(const TimeSpans& spans) {
  TimeSpans others;
  others.reserve(spans.size() + 1);
  int64_t from = kStartOfTime;
  for (const TimeSpan span : spans) {
    Extend(others, {from, span.from});
    from = span.to;
  }
  Extend(others, {from, kEndOfTime});
  return others;
}

TimeSpans WholeBuckets(const TimeSpans& spans, const TimeGrain& grain) {
  TimeSpans buckets;
  for (const TimeSpan span : spans) Extend(buckets, {grain.Floor(span.from), grain.Ceil(span.to)});
  return buckets;
}

bool Includes(std::span<const TimeSpan> spans, TimeSpan span) {
  const auto around = std::ranges::lower_bound(spans, span.to, {}, &TimeSpan::to);
  return around != spans.end() && around->from <= span.from;
}

bool Overlaps(const TimeSpans& spans, TimeSpan span) {
  const auto next = std::ranges::upper_bound(spans, span.from, {}, &TimeSpan::to);
  return next != spans.end() && next->from < span.to;
}

}  // namespace quern::internal
