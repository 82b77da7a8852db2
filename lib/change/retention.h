// Moving the bounds of layouts as time passes.
#pragma once

#include "catalog/clock_guard.h"
#include "catalog/table.h"

namespace quern::internal {

// Does nothing if the bound is already there. Drops the segments that lie wholly before it.
void AdvanceBound(Layout& layout, int64_t bound);

// Automatic rollups follow the events, so that they never hold the only copy of anything.
void AdvanceEventsBound(Table& table, int64_t bound);

bool HasRetention(const Table& table);
// Whether ApplyRetention would move a bound.
bool IsRetentionDue(const Table& table, int64_t now);
void ApplyRetention(Table& table, int64_t now);

// For a write to the table, which also repairs bounds that would have its events expire wrongly.
// The first tells, without a look at the clock, whether the second could be true.
bool DependsOnClock(const Table& table);
bool AreBoundsDue(const Table& table, const ClockReading& clock);
void UpdateBounds(Table& table, const ClockReading& clock, const Context& context);

// No bound has a reason to be later than this.
inline int64_t LatestBound(const ClockReading& clock) { return clock.now + kMicrosPerDay; }

// Where DROP EVENTS BEFORE `time` puts the bound. Throws kInvalid if it looks like a slip, or could
// come from a wrong clock.
int64_t BoundForDrop(const Table& table, int64_t time, const ClockReading& clock);

// Where retention puts the bound of a layout with these buckets; kStartOfTime if it has none.
int64_t RetainedFrom(const Layout& layout, const std::optional<TimeColumn>& time, int64_t now);

}  // namespace quern::internal
