// What events must pass before a table takes them.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

// Throws kInvalid if the table would store an event nowhere.
void RequireSomeLayout(const Table& table);

struct AcceptedEvents {
  Batch events;     // Without those that have expired. If none is left, it may lack its columns.
  TimeSpans times;  // These hold all of the events.
};

// Throws kData for a NULL that is not allowed. Returns the span of the events' times, which is all
// of time if the table has none. There is at least one event.
TimeSpan CheckEvents(const Table& table, const Batch& events);

// The same times, less the long gaps between the events.
TimeSpans EventTimesOf(const Table& table, const Batch& events);

// Throws as CheckEvents.
AcceptedEvents AcceptEvents(const Table& table, Batch events);

// Whether ValidateForRollup could throw for one of its rollups.
bool RollupsMayRefuseEvents(const Table& table);

// Throws kData if rolling up these events would. The tail is rolled up later, when there is nobody
// left to refuse.
void ValidateForRollup(const Table& table, const Rollup& rollup, std::span<const Batch> events,
                       const Context& context);
void ValidateForRollups(const Table& table, std::span<const Batch> events, const Context& context);

}  // namespace quern::internal
