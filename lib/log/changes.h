// The difference between two snapshots, as bytes. The log has one for each commit, and a manifest
// has the one from an empty database.
#pragma once

#include "base/bytes.h"
#include "catalog/segment_files.h"
#include "catalog/snapshot.h"
#include "log/format_version.h"

namespace quern::internal {

// `after` was made from `before`. Returns false, having written nothing, if they differ in nothing
// that is stored but the number of the commit.
bool WriteChanges(const Snapshot& before, const Snapshot& after, ByteWriter& out);

// The same for a commit that only adds to a tail, without its snapshot having been made.
void WriteAppend(uint64_t commit, uint64_t table_id, std::span<const Batch> rows,
                 std::span<const TimeSpan> times, ByteWriter& out);
// Applies the commits that make up the rest of `in`, as one batch. WriteAppend wrote them all, for
// `table`, and they have `row_count` rows in all.
void ApplyAppends(ByteReader& in, size_t row_count, Table& table);

// Applies the commits that make up the rest of `in`, which was written in `format_version`.
void ApplyChanges(ByteReader& in, uint64_t format_version, SegmentFiles& files, Snapshot& snapshot);

}  // namespace quern::internal
