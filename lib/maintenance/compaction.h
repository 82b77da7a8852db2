// Rewriting segments: without their dead rows, in today's columns and order, and for a rollup with
// fewer rows for each group.
#pragma once

#include "catalog/table_edit.h"
#include "maintenance/compaction_plan.h"

namespace quern::internal {

// Which rows of a rollup are combined with the others of their group.
enum class Regrouping {
  kNone,
  kOverlaps,  // Those of a time that several segments cover. Events in order leave few of them.
  kAll,
};

// The edit puts the new segments in the place of `group`. With Regrouping::kAll, it folds the
// series of the rows in `to_fold`.
TableEdit CompactSegments(const Table& table, uint64_t layout, const SegmentGroup& group,
                          TimeCuts cuts, Regrouping regrouping, std::optional<TimeSpan> to_fold,
                          SegmentTarget target, const Context& context);

}  // namespace quern::internal
