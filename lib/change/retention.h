// Moving the bounds of layouts as time passes.
#pragma once

#include "catalog/clock_guard.h"
#include "catalog/coverage.h"
#include "catalog/table.h"

namespace quern::internal {

bool HasRetention(const Table& table);
// Whether ApplyRetention would move a bound.
bool IsRetentionDue(const Table& table, int64_t now);
void ApplyRetention(Table& table, int64_t now);

// A write to a table first calls UpdateBounds, if AreBoundsDue. That applies retention, and repairs
// bounds that would make new events expire wrongly. Unless DependsOnClock, no bound is ever due.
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
// Where the bound of the key index belongs. A key lasts at least as long as its event.
int64_t KeysRetainedFrom(const Table& table, int64_t now);

}  // namespace quern::internal
