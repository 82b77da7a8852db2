// Reads of a table that no layout serves whole, but that can be put together from others.
// Each gives null if it cannot.
#pragma once

#include "plan/layouts/table_reader.h"

namespace quern::internal {

// Reads the aggregate's states apart, each from layouts that have it, and merges the groups. A
// state with a FILTER needs only the events that meet it, which more layouts may have.
PlanPtr ReadStatesApart(const TableNode& node, const AggregateNode& aggregate, TableReader& reader);

// For keys that test what is no key of a rollup, as in CASE WHEN millis > 100: reads the events
// that pass the test apart from those that do not, since a stored FILTER may tell them apart.
PlanPtr ReadOutcomesApart(const TableNode& node, const AggregateNode& aggregate,
                          TableReader& reader);

// Gives `columns` for each event, by repeating each distinct row as often as it was counted.
PlanPtr ReadRepeatedGroups(const TableNode& node, std::span<const Computed> columns,
                           TableReader& reader);

}  // namespace quern::internal
