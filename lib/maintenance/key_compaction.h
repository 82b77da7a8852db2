// Compacts the segments of a key index.
//
// They form a trie over hashes. New segments are for all hashes, and a compaction whose output
// would be large splits it into eight ranges. So no compaction grows with the table, and a search
// looks at only a few segments for each level.
#pragma once

#include "catalog/table_edit.h"
#include "maintenance/compaction_plan.h"

namespace quern::internal {

// Merges any of the index's segments, and leaves out the keys that were freed or have expired.
TableEdit CompactKeySegments(const Table& table, const SegmentGroup& group, SegmentTarget target,
                             const Context& context);

}  // namespace quern::internal
