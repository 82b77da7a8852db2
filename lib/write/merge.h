// Rewriting segments: without their dead rows, in today's columns and order, and for a rollup with
// one row for each group.
#pragma once

#include "write/merge_plan.h"
#include "write/table_edit.h"

namespace quern::internal {

// The edit puts the new segments in the place of `group`.
TableEdit Merge(const Table& table, uint64_t layout, const SegmentGroup& group, TimeCuts cuts,
                SegmentTarget target, const Context& context);

}  // namespace quern::internal
