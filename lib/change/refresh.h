// Marking a rollup's groups dirty when they lose events, and computing their rows again.
#pragma once

#include "catalog/segment_files.h"
#include "catalog/table_edit.h"

namespace quern::internal {

// The groups of `rollup` that hold these events. Nothing if one of them
// could not be computed again, because some events of its bucket are gone.
std::optional<DirtyGroups> GroupsOfEvents(const Table& table, const Rollup& rollup,
                                          std::span<const Batch> events, const Context& context);

// Replaces the rows of every dirty group with those that its events give.
TableEdit RefreshEdit(const Table& table, SegmentTarget target, const Context& context);
// Applies that edit, if the table has any dirty group.
void Refresh(Table& table, SegmentTarget target, const Context& context);

}  // namespace quern::internal
