// Which rows of a rollup, and which events, belong to its dirty groups. See Layout::dirty.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

// With more dirty groups in a rollup, a correction refreshes them before it commits. That
// bounds what they add to the cost of a query.
inline constexpr size_t kMostDirtyGroups = 64;

// Some dirty groups, and perhaps others with them: each group in `buckets` is wholly in the region
// or wholly outside it. The conditions are never NULL.
struct DirtyRegion {
  TimeSpans buckets;
  ExprPtr of_rows;    // On the rollup's keys. Null if all of its rows in the buckets are in it.
  ExprPtr of_events;  // The same, on the table's columns.
};

// Regions that hold all of the rollup's dirty groups. No two share a bucket.
std::vector<DirtyRegion> DirtyRegions(const Rollup& rollup);
TimeSpans DirtyBuckets(const Layout& layout);
bool HasDirtyGroups(const Table& table);

// Those of `groups` that `others` lacks. Groups are told apart by identity, not by value, so a
// group that is dirtied again during a refresh stays dirty.
DirtyGroups GroupsApartFrom(const DirtyGroups& others, DirtyGroups groups);

}  // namespace quern::internal
