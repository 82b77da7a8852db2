#include "change/bound_repair.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "change/key_definition.h"
#include "change/removal.h"
#include "change/retention.h"
#include "change/row_finder.h"

namespace quern::internal {
namespace {

bool LiesInFuture(const Layout& layout, const ClockReading& clock) {
  return layout.complete_from != kEndOfTime && layout.complete_from > LatestBound(clock);
}

bool HasWrongBound(const Layout& layout, const std::optional<TimeColumn>& time,
                   const ClockReading& clock) {
  if (LiesInFuture(layout, clock)) return true;
  // The clock has gone back, and retention may have gone by what it showed before.
  return clock.confirmed - clock.now > kClockError && layout.retention &&
         layout.complete_from > RetainedFrom(layout, time, clock.now) &&
         layout.complete_from <= RetainedFrom(layout, time, clock.confirmed);
}

// Event times from `from` on that no layout holds any more.
TimeSpans LostTime(const Table& table, int64_t from) {
  TimeSpans lost = Subtract(table.event_times, HeldTime(table));
  Clip(lost, {.from = from});
  return lost;
}

// Whether some future time is gone from every layout, as when the only rollup that held an event of
// 2099 has been dropped. Real events of that day would then expire on arrival.
bool HasLostFutureTime(const Table& table, const ClockReading& clock) {
  const TimeSpan future = {.from = LatestBound(clock)};
  return Overlaps(table.event_times, future) && !AnyLayoutCovers(table, future) &&
         !LostTime(table, future.from).empty();
}

void MoveBoundBack(Table& table, uint64_t layout_id, const TimeGrain& grain, int64_t bound,
                   const Context& context) {
  Layout& layout = LayoutOf(table, layout_id);
  const TimeSpans gained = {{bound, std::exchange(layout.complete_from, bound)}};
  layout.holes = Unite(Intersect(gained, WholeBuckets(table.event_times, grain)), layout.holes);
  CutRowsIn(table, layout_id, gained, context);
}

// Event times may claim years without events, as those of format version 1 do up to a stray event.
// That would leave a hole in just the time that is to come, so the rows are searched by bisection.
void NarrowFutureEventTimes(Table& table, int64_t now, const Context& context) {
  constexpr size_t kMostSearches = 512;
  std::vector<TimeSpan> queue = Intersect(table.event_times, {{.from = now}});
  for (size_t i = 0; i < std::min(queue.size(), kMostSearches); ++i) {
    const TimeSpan span = queue[i];
    ForgetEmptiedTime(table, {span}, context);
    if (LengthOf(span) <= kLeastEventGap || !Overlaps(table.event_times, span)) continue;
    const int64_t middle = std::midpoint(span.from, span.to);
    queue.insert(queue.end(), {{span.from, middle}, {middle, span.to}});
  }
}

}  // namespace

bool NeedsBoundRepair(const Table& table, const ClockReading& clock) {
  if (!table.time) return false;
  const auto is_wrong = [&](const Rollup& rollup) {
    return !rollup.automatic && HasWrongBound(rollup.layout, rollup.time, clock);
  };
  return HasWrongBound(table.events, table.time, clock) ||
         (table.key && HasWrongBound(table.key->index, table.time, clock) &&
          KeysRetainedFrom(table, clock.now) < table.key->index.complete_from) ||
         std::ranges::any_of(table.rollups, is_wrong) || HasLostFutureTime(table, clock);
}

void RepairBounds(Table& table, const ClockReading& clock, const Context& context) {
  if (!NeedsBoundRepair(table, clock)) return;
  std::erase_if(table.rollups, std::mem_fn(&Rollup::automatic));
  TimeSpans lost = LostTime(table, kStartOfTime);
  int64_t reopened_from = LatestBound(clock);
  for (const uint64_t id : ColumnarLayoutIds(table)) {
    const Layout& layout = LayoutOf(table, id);
    const std::optional<TimeColumn>& time = TimeOf(table, id);
    if (!time || !HasWrongBound(layout, time, clock)) continue;
    const int64_t bound = RetainedFrom(layout, time, clock.now);
    if (LiesInFuture(layout, clock)) reopened_from = std::min(reopened_from, bound);
    MoveBoundBack(table, id, time->grain, bound, context);
  }
  ReopenKeys(table, clock.now, context);
  Clip(lost, {.from = reopened_from});
  const RowFinder events(table, kEventsLayout, context);
  TableEdit{.tail_cuts = events.FindInTail(lost, {})}.ApplyTo(table);
  RemoveEventTimes(table, lost);
  NarrowFutureEventTimes(table, clock.now, context);
  // So that segments which were being written for the old bounds are not committed.
  ++table.version;
}

}  // namespace quern::internal
