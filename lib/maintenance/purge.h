// Dead values are those that a file still holds although no query can read them: of deleted and
// replaced rows, of expired time, and of dropped columns.
#pragma once

#include "log/storage.h"

namespace quern::internal {

// The layout's segments that have dead values.
std::vector<LiveSegment> SegmentsToPurge(const Table& table, uint64_t layout);

// Picks the segments that may keep their dead values. If it is null, none may.
using SpareSegment = std::function<bool(const Segment&)>;

// A table that answers every query as `table` does, with no dead values in its segments, its tail
// or its dirty groups. Nothing is committed. `target` may be in another store than the table.
std::shared_ptr<const Table> WithoutDeadValues(std::shared_ptr<const Table> table,
                                               SegmentTarget target, const Context& context,
                                               const SpareSegment& spares = nullptr);

// The same for each of a snapshot's tables, and for those of its named snapshots.
Snapshot WithoutDeadValues(const Snapshot& snapshot, SegmentTarget target, const Context& context,
                           const SpareSegment& spares = nullptr);

// The rest is about one table, or about all for kAllTables.
inline constexpr uint64_t kAllTables = 0;

// Rewrites what was already dead when a named snapshot was taken, and commits that.
void PurgeNamedSnapshots(Storage& storage, uint64_t table_id, const Context& context);

// Throws kConflict if a named snapshot can read a value that has since been deleted or replaced,
// or has expired.
void RequireNoSnapshotNeedsErased(const Snapshot& latest, uint64_t table_id,
                                  const Context& context);

// Returns once every file of a folder that the latest snapshot lacks has been removed.
void AwaitDeadFiles(Storage& storage, const Context& context);

}  // namespace quern::internal
