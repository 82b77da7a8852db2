// Which time each layout of a table covers, and in which time the table has taken events.
//
// Time that a layout covers is *held*. Other time is *gone*: it reads as empty, and an event that
// arrives for it has expired. Time in which no event was taken needs no layout to answer for it.
#pragma once

#include <span>

#include "catalog/table.h"

namespace quern::internal {

// From its bound on, less its holes.
TimeSpans CoveredTime(const Layout& layout);
bool Covers(const Layout& layout, TimeSpan span);
// The end of the last hole that starts by `until`, or else the bound.
int64_t CompleteFrom(const Layout& layout, int64_t until = kEndOfTime);

// The time that any layout covers.
TimeSpans HeldTime(const Table& table);
bool AnyLayoutCovers(const Table& table, TimeSpan span);
// The table's event times that the events do not cover.
TimeSpans TimeOfGoneEvents(const Table& table);
// The rollup's buckets that hold any of the times. Without a time key, that is `spans` itself.
TimeSpans WholeBuckets(const TimeSpans& spans, const Rollup& rollup);

// Does nothing if the bound is already there. Drops the segments that lie wholly before it.
void AdvanceBound(Layout& layout, int64_t bound);

// Automatic rollups follow the events, so that they never hold the only copy of anything.
void AdvanceEventsBound(Table& table, int64_t bound);

// Whether a layout that both versions of a table have covers time in `after` that it did not
// before.
bool GainsCoverage(const Table& before, const Table& after);

// A table's event times take in gaps shorter than this, and then the shortest others until they are
// no more than kMostEventSpans. That keeps them small, and only ever adds time.
inline constexpr uint64_t kLeastEventGap = kMicrosPerHour;
inline constexpr size_t kMostEventSpans = 64;

// Replaying a log calls this too, so what it does is part of the format.
void AddEventTimes(TimeSpans& event_times, std::span<const TimeSpan> added);

// Notes that no layout, nor the tail, has an event in `emptied`, and closes the holes there.
void RemoveEventTimes(Table& table, const TimeSpans& emptied);

// The table's event times, rounded out to days, or to partitions if those are shorter. Rounding
// keeps it from being a matter of minutes whether a query is refused.
TimeSpans ActiveTime(const Table& table);

}  // namespace quern::internal
