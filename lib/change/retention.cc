#include "change/retention.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/layouts.h"
#include "change/bound_repair.h"
#include "column/interval.h"
#include "plan/layouts/time_spans.h"

namespace quern::internal {

int64_t RetainedFrom(const Layout& layout, const std::optional<TimeColumn>& time, int64_t now) {
  if (!layout.retention || !time) return kStartOfTime;
  const Interval kept = UnpackInterval(layout.retention->as<Int128>());
  const std::optional<int64_t> oldest = AddInterval(now, {-kept.months, -kept.days, -kept.micros});
  return oldest ? time->grain.Floor(*oldest) : kStartOfTime;
}

int64_t KeysRetainedFrom(const Table& table, int64_t now) {
  const Layout& index = table.key->index;
  const int64_t bound =
      index.retention ? std::min(table.events.complete_from, RetainedFrom(index, table.time, now))
                      : EarliestBound(table);
  // A table without any layout has yet to get its first rollup.
  return bound == kEndOfTime ? index.complete_from : bound;
}

bool HasRetention(const Table& table) {
  // Without key_retention, the keys follow the other layouts whatever the time is.
  if (table.key &&
      (table.key->index.retention || KeysRetainedFrom(table, 0) > table.key->index.complete_from)) {
    return true;
  }
  return table.events.retention || std::ranges::any_of(table.rollups, [](const Rollup& rollup) {
           return rollup.layout.retention.has_value();
         });
}

bool IsRetentionDue(const Table& table, int64_t now) {
  const auto is_due = [&](const Layout& layout, const std::optional<TimeColumn>& time) {
    return RetainedFrom(layout, time, now) > layout.complete_from;
  };
  return is_due(table.events, table.time) ||
         (table.key && KeysRetainedFrom(table, now) > table.key->index.complete_from) ||
         std::ranges::any_of(table.rollups, [&](const Rollup& rollup) {
           return is_due(rollup.layout, rollup.time);
         });
}

void ApplyRetention(Table& table, int64_t now) {
  AdvanceEventsBound(table, RetainedFrom(table.events, table.time, now));
  for (Rollup& rollup : table.rollups) {
    AdvanceBound(rollup.layout, RetainedFrom(rollup.layout, rollup.time, now));
  }
  if (table.key) AdvanceBound(table.key->index, KeysRetainedFrom(table, now));
}

bool DependsOnClock(const Table& table) {
  const auto has_limits = [](const Layout& layout) {
    const bool has_bound =
        layout.complete_from != kStartOfTime && layout.complete_from != kEndOfTime;
    return layout.retention || has_bound || !layout.holes.empty();
  };
  return has_limits(table.events) || (table.key && has_limits(table.key->index)) ||
         std::ranges::any_of(table.rollups, has_limits, &Rollup::layout);
}

bool AreBoundsDue(const Table& table, const ClockReading& clock) {
  return IsRetentionDue(table, clock.expiry) ||
         (!clock.is_rewound && NeedsBoundRepair(table, clock));
}

void UpdateBounds(Table& table, const ClockReading& clock, const Context& context) {
  if (!clock.is_rewound) RepairBounds(table, clock, context);
  ApplyRetention(table, clock.expiry);
}

int64_t BoundForDrop(const Table& table, int64_t time, const ClockReading& clock) {
  if (!table.time) {
    Fail(ErrorCode::kInvalid, "table ", Quoted(table.name),
         " has no time column, which PARTITION BY would name; use DELETE");
  }
  const auto refuse = [&](const auto&... why) {
    Fail(ErrorCode::kInvalid, "cannot drop the events of ", Quoted(table.name), " before ",
         TimeText(time), ": ", why...);
  };
  if (time > LatestBound(clock)) {
    refuse("that is more than a day past the clock, which shows ", TimeText(clock.now),
           "; name an earlier time, or use DELETE or keep_events = false");
  }
  const int64_t bound = table.time->grain.Floor(time);
  if (clock.now - clock.confirmed > kClockError && bound > clock.confirmed) {
    refuse("the clock shows ", TimeText(clock.now),
           ", but may be wrong, since the database knows "
           "only that it is past ",
           TimeText(clock.confirmed), "; name a time up to then, or try again in a day");
  }
  return bound;
}

}  // namespace quern::internal
