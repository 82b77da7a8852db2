#include "write/retention.h"

#include <algorithm>

#include "column/interval.h"

namespace quern::internal {

void AdvanceBound(Layout& layout, int64_t bound) {
  if (bound <= layout.complete_from) return;
  layout.complete_from = bound;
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

int64_t RetainedFrom(const Layout& layout, const std::optional<TimeColumn>& time, int64_t now) {
  if (!layout.retention || !time) return kStartOfTime;
  const Interval kept = UnpackInterval(layout.retention->as<Int128>());
  const std::optional<int64_t> oldest = AddInterval(now, {-kept.months, -kept.days, -kept.micros});
  return oldest ? time->grain.Floor(*oldest) : kStartOfTime;
}

bool HasRetention(const Table& table) {
  return table.events.retention || std::ranges::any_of(table.rollups, [](const Rollup& rollup) {
           return rollup.layout.retention.has_value();
         });
}

bool IsRetentionDue(const Table& table, int64_t now) {
  const auto is_due = [&](const Layout& layout, const std::optional<TimeColumn>& time) {
    return RetainedFrom(layout, time, now) > layout.complete_from;
  };
  return is_due(table.events, table.time) ||
         std::ranges::any_of(table.rollups, [&](const Rollup& rollup) {
           return is_due(rollup.layout, rollup.time);
         });
}

void ApplyRetention(Table& table, int64_t now) {
  AdvanceEventsBound(table, RetainedFrom(table.events, table.time, now));
  for (Rollup& rollup : table.rollups) {
    AdvanceBound(rollup.layout, RetainedFrom(rollup.layout, rollup.time, now));
  }
}

}  // namespace quern::internal
