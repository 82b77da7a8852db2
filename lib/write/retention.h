// Moving the bounds of layouts forward.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

// Does nothing if the bound is already there. Drops the segments that lie wholly before it.
void AdvanceBound(Layout& layout, int64_t bound);

// Automatic rollups follow the events, so that they never hold the only copy of anything.
void AdvanceEventsBound(Table& table, int64_t bound);

bool HasRetention(const Table& table);
// Whether ApplyRetention would move a bound.
bool IsRetentionDue(const Table& table, int64_t now);
void ApplyRetention(Table& table, int64_t now);

// Where retention puts the bound of a layout with these buckets; kStartOfTime if it has none.
int64_t RetainedFrom(const Layout& layout, const std::optional<TimeColumn>& time, int64_t now);

}  // namespace quern::internal
