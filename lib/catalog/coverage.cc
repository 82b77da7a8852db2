#include "catalog/coverage.h"

#include <algorithm>

#include "catalog/layouts.h"

namespace quern::internal {
namespace {

// Fills every gap that is shorter than `length`, and the first `ties` of those just that long.
void FillGaps(TimeSpans& spans, uint64_t length, size_t ties) {
  size_t last = 0;
  for (size_t next = 1; next < spans.size(); ++next) {
    const uint64_t gap = LengthOf({spans[last].to, spans[next].from});
    const bool is_tie = gap == length && ties > 0;
    ties -= is_tie;
    if (gap < length || is_tie) {
      spans[last].to = spans[next].to;
    } else {
      spans[++last] = spans[next];
    }
  }
  spans.resize(std::min(spans.size(), last + 1));
}

void FillShortestGaps(TimeSpans& spans, size_t count) {
  std::vector<uint64_t> gaps;
  gaps.reserve(spans.size());
  for (size_t i = 1; i < spans.size(); ++i) {
    gaps.push_back(LengthOf({spans[i - 1].to, spans[i].from}));
  }
  const auto end = gaps.begin() + static_cast<ptrdiff_t>(count);
  std::ranges::nth_element(gaps, end - 1);
  FillGaps(spans, end[-1], std::count(gaps.begin(), end, end[-1]));
}

void ShrinkHoles(Layout& layout, const std::optional<TimeColumn>& time, const Table& table) {
  if (layout.holes.empty() || !time) return;
  layout.holes = Intersect(layout.holes, WholeBuckets(table.event_times, time->grain));
}

}  // namespace

TimeSpans CoveredTime(const Layout& layout) {
  TimeSpans covered = OtherTimes(layout.holes);
  Clip(covered, {.from = layout.complete_from});
  return covered;
}

bool Covers(const Layout& layout, TimeSpan span) {
  return layout.complete_from <= span.from && !Overlaps(layout.holes, span);
}

int64_t CompleteFrom(const Layout& layout, int64_t until) {
  const auto later = std::ranges::upper_bound(layout.holes, until, {}, &TimeSpan::from);
  return later == layout.holes.begin() ? layout.complete_from : later[-1].to;
}

TimeSpans HeldTime(const Table& table) {
  const TimeSpan all = {.from = EarliestBound(table)};
  if (all.empty()) return {};
  if (AnyLayoutCovers(table, all)) return {all};
  TimeSpans held = CoveredTime(table.events);
  for (const Rollup& rollup : table.rollups) held = Unite(CoveredTime(rollup.layout), held);
  return held;
}

bool AnyLayoutCovers(const Table& table, TimeSpan span) {
  const auto covers = [&](const Rollup& rollup) { return Covers(rollup.layout, span); };
  return Covers(table.events, span) || std::ranges::any_of(table.rollups, covers);
}

TimeSpans TimeOfGoneEvents(const Table& table) {
  return Subtract(table.event_times, CoveredTime(table.events));
}

TimeSpans WholeBuckets(const TimeSpans& spans, const Rollup& rollup) {
  return rollup.time ? WholeBuckets(spans, rollup.time->grain) : spans;
}

void AdvanceBound(Layout& layout, int64_t bound) {
  if (bound <= layout.complete_from) return;
  layout.complete_from = bound;
  Clip(layout.holes, {.from = bound});
  auto kept = std::make_shared<std::vector<LiveSegment>>(*layout.segments);
  std::erase_if(*kept,
                [&](const LiveSegment& live) { return live.segment->info().time.to <= bound; });
  layout.segments = std::move(kept);
}

void AdvanceEventsBound(Table& table, int64_t bound) {
  AdvanceBound(table.events, bound);
  for (Rollup& rollup : table.rollups) {
    if (rollup.automatic && rollup.time)
      AdvanceBound(rollup.layout, rollup.time->grain.Ceil(bound));
  }
}

bool GainsCoverage(const Table& before, const Table& after) {
  return std::ranges::any_of(LayoutIds(before), [&](uint64_t id) {
    const Layout* layout = FindLayout(after, id);
    return layout && !Subtract(CoveredTime(*layout), CoveredTime(LayoutOf(before, id))).empty();
  });
}

void AddEventTimes(TimeSpans& event_times, std::span<const TimeSpan> added) {
  for (const TimeSpan span : added) {
    auto first = std::ranges::lower_bound(event_times, span.from, {}, &TimeSpan::to);
    const auto end = std::ranges::upper_bound(event_times, span.to, {}, &TimeSpan::from);
    TimeSpan joined = span;
    if (first < end) joined = {std::min(span.from, first->from), std::max(span.to, end[-1].to)};
    event_times.insert(event_times.erase(first, end), joined);
  }
  FillGaps(event_times, kLeastEventGap, 0);
  if (event_times.size() > kMostEventSpans) {
    FillShortestGaps(event_times, event_times.size() - kMostEventSpans);
  }
}

void RemoveEventTimes(Table& table, const TimeSpans& emptied) {
  table.event_times = Subtract(table.event_times, emptied);
  ShrinkHoles(table.events, table.time, table);
  if (table.key) table.key->index.holes = Intersect(table.key->index.holes, table.event_times);
  for (Rollup& rollup : table.rollups) {
    // An automatic rollup must not come to cover more than the events do, nor a replaced one the
    // future.
    if (!rollup.automatic && !rollup.replaced) ShrinkHoles(rollup.layout, rollup.time, table);
  }
}

TimeSpans ActiveTime(const Table& table) {
  if (!table.time) return table.event_times;
  return Intersect(WholeBuckets(table.event_times, table.time->grain),
                   WholeBuckets(table.event_times, {.micros = kMicrosPerDay}));
}

}  // namespace quern::internal
