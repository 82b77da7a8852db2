// Adds to a table's key index.
#pragma once

#include "catalog/key_codec.h"
#include "catalog/segment_files.h"
#include "catalog/table_edit.h"
#include "ingest/ordered_chunks.h"

namespace quern::internal {

// How many rows have their keys sorted, looked up and written at once.
ChunkLimits KeyChunkLimits(SegmentTarget target);

// An edit that adds a segment with these entries, if there are any. They are sorted, and their keys
// are distinct. The file is not durable until SegmentFiles::Sync.
LayoutEdit WriteKeys(const Table& table, std::span<const KeyEntry> entries, SegmentFiles& files,
                     const Context& context);

// The same for the events in the table's tail, and durable.
LayoutEdit SealKeys(const Table& table, SegmentFiles& files, const Context& context);

}  // namespace quern::internal
