// Dead values are those that a file still holds although no query can read them: of deleted and
// replaced rows, of expired time, and of dropped columns.
#pragma once

#include "catalog/segment_files.h"
#include "catalog/snapshot.h"

namespace quern::internal {

// The layout's segments that have dead values.
std::vector<LiveSegment> SegmentsToPurge(const Table& table, uint64_t layout);

// A table that answers every query as `table` does, with no dead values in its segments, its tail
// or its dirty groups. Nothing is committed. `target` may be in another store than the table.
std::shared_ptr<const Table> WithoutDeadValues(std::shared_ptr<const Table> table,
                                               SegmentTarget target, const Context& context);

// Whether a query of `earlier` could read a value that has since been deleted or replaced, or has
// expired. `later` is a later version of the same table.
bool HoldsErasedValues(const Table& earlier, const Table& later, const Context& context);

}  // namespace quern::internal
