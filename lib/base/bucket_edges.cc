#include "base/bucket_edges.h"

#include <algorithm>

#include "base/calendar.h"

namespace quern::internal {
namespace {

constexpr int64_t kTimestampLimit = kDayLimit * kMicrosPerDay;

TimeSpan ClampedToTimestamps(TimeSpan span) {
  return {std::clamp(span.from, -kTimestampLimit, kTimestampLimit),
          std::clamp(span.to, -kTimestampLimit, kTimestampLimit)};
}

// Zones have only yearly rules after their last planned change, and in 28 years those have fallen
// on every day that they can.
int64_t HorizonOf(TimeSpan span) {
  constexpr int64_t kLastPlannedChange = ToDays({2088, 1, 1}) * kMicrosPerDay;
  constexpr int64_t kAllCalendars = kMicrosPerDay * 28 * 366;
  return std::max(span.from, kLastPlannedChange) + kAllCalendars;
}

}  // namespace

BucketEdges::BucketEdges(const TimeGrain& grain)
    : grain_(grain),
      zoned_(!grain.zone.empty()),
      clock_(zoned_ ? Zone::Named(grain.zone) : Zone()) {
  if (grain.months == 0) {
    shift_ = FloorMod(grain.origin, grain.micros);
  } else {
    first_month_ = MonthNumber(ToCivil(DayOf(grain.origin)));
    shift_ = grain.origin - FirstDayOfMonth(first_month_) * kMicrosPerDay;
  }
}

int64_t BucketEdges::GridPointIn(int64_t month) const {
  const int64_t day = FirstDayOfMonth(month) + shift_ / kMicrosPerDay;
  const int64_t last_day = MayMissItsDay() ? FirstDayOfMonth(month + 1) - 1 : day;
  return std::min(day, last_day) * kMicrosPerDay + shift_ % kMicrosPerDay;
}

int64_t BucketEdges::GridFloor(int64_t wall_time) const {
  if (grain_.months == 0) return wall_time - FloorMod(wall_time - shift_, grain_.micros);
  int64_t month = MonthNumber(ToCivil(DayOf(wall_time)));
  month -= FloorMod<int64_t>(month - first_month_, grain_.months);
  const int64_t point = GridPointIn(month);
  return point <= wall_time ? point : GridPointIn(month - grain_.months);
}

int64_t BucketEdges::GridNext(int64_t wall_time) const {
  const int64_t start = GridFloor(wall_time);
  if (grain_.months == 0) return start + grain_.micros;
  return GridPointIn(MonthNumber(ToCivil(DayOf(start))) + grain_.months);
}

bool BucketEdges::GridHolds(const BucketEdges& coarser, int64_t ahead) const {
  const TimeGrain& wide = coarser.grain_;
  const int64_t apart = coarser.shift_ - ahead - shift_;
  if (grain_.months == 0) {
    return (wide.months == 0 ? wide.micros : kMicrosPerDay) % grain_.micros == 0 &&
           apart % grain_.micros == 0;
  }
  if (ahead != 0 && (MayMissItsDay() || coarser.MayMissItsDay())) return false;
  return wide.months != 0 && wide.months % grain_.months == 0 && apart == 0 &&
         (coarser.first_month_ - first_month_) % grain_.months == 0;
}

int64_t BucketEdges::FloorInZone(int64_t time) {
  const bool edges_repeat = grain_.months == 0 && grain_.micros < kMicrosPerDay;
  while (true) {
    const auto [span, offset, offset_before] = clock_.PeriodAt(time);
    const int64_t wall_time = GridFloor(time + offset);
    const bool shown_before = wall_time - offset_before < span.from;
    if (!shown_before) return std::max(wall_time - offset, span.from);
    if (edges_repeat && wall_time - offset >= span.from) return wall_time - offset;
    time = span.from - 1;
  }
}

int64_t BucketEdges::Next(int64_t time) {
  if (!zoned_) return GridNext(time);
  do {
    const ZonePeriod period = clock_.PeriodAt(time);
    time = std::min(GridNext(time + period.offset) - period.offset, period.span.to);
  } while (!IsEdge(time));
  return time;
}

bool BucketEdges::HasEachEdge(BucketEdges& coarser, TimeSpan span) {
  constexpr int kMostEdges = 1000;
  int64_t edge = coarser.Next(span.from - 1);
  for (int seen = 0; edge < span.to; edge = coarser.Next(edge)) {
    if (++seen > kMostEdges || !IsEdge(edge)) return false;
  }
  return true;
}

bool BucketEdges::Refine(BucketEdges& coarser, TimeSpan span) {
  if (grain_.zone == coarser.grain_.zone && GridHolds(coarser, 0)) return true;

  span = ClampedToTimestamps(span);
  const int64_t horizon = HorizonOf(span);

  for (int64_t from = span.from; from < span.to;) {
    const ZonePeriod mine = zoned_ ? clock_.PeriodAt(from) : ZonePeriod();
    const ZonePeriod theirs = coarser.zoned_ ? coarser.clock_.PeriodAt(from) : ZonePeriod();
    const int64_t to = std::min({mine.span.to, theirs.span.to, span.to});
    if (GridHolds(coarser, theirs.offset - mine.offset)) {
      // Only where a clock has just changed can an edge be off its grid, or missing from it.
      if (!IsEdge(from) && coarser.IsEdge(from)) return false;
      if (zoned_ && !HasEachEdge(coarser, {from, std::min(to, coarser.Next(from) + 1)})) {
        return false;
      }
      if (from > horizon && span.to == kTimestampLimit) break;
    } else if (!HasEachEdge(coarser, {from, to})) {
      return false;
    }
    from = to;
  }
  return true;
}

bool BucketEdges::HasEdgesWhereClocksGoBack(BucketEdges& coarser, TimeSpan span) {
  span = ClampedToTimestamps(span);
  for (int64_t time = span.from; time < std::min(span.to, HorizonOf(span));) {
    const auto [period, offset, offset_before] = coarser.clock_.PeriodAt(time);
    time = period.to;
    if (offset >= offset_before) continue;
    // If the clock goes back over a point of the grid, the bucket changes twice: when the clock
    // goes back, and when it passes the point again.
    const int64_t again = coarser.GridNext(period.from + offset) - offset;
    if (again + offset >= period.from + offset_before) continue;
    for (const int64_t edge : {period.from, again}) {
      if (edge >= span.from && edge < span.to && !IsEdge(edge)) return false;
    }
  }
  return true;
}

}  // namespace quern::internal
