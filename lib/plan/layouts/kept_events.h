// Queries whose answer the time that can still be read settles, such as those for the latest
// events. Whether it does depends on the data, so these run a small query to find out.
#pragma once

#include "plan/layouts/table_reader.h"

namespace quern::internal {

// `path` leads from the query's root to a table's node. If a LIMIT or EXISTS above finds enough
// rows in the time that can be read, and no others could come before them, narrows the node to that
// time. `aggregate` is the one that stands on the node, if any.
bool NarrowToRowsThatSuffice(std::span<Plan* const> path, const AggregateNode* aggregate,
                             const TableReader& reader);

// The same for an aggregate whose one state, such as max(ts), is that of a group's latest event:
// narrows the node if every group has such an event in the time that can be read.
bool NarrowToLatestOfGroups(TableNode& node, const AggregateNode& aggregate,
                            const TableReader& reader);

// The same for a window above the node that keeps the latest few rows of each partition.
bool NarrowToLatestOfPartitions(std::span<Plan* const> path, const TableReader& reader);

// Narrows the node if conditions that are no ranges, such as month(ts) = 4, rule out all the time
// that cannot be read.
bool NarrowByConditionsOnTime(TableNode& node, const AggregateNode* aggregate,
                              const TableReader& reader);

}  // namespace quern::internal
