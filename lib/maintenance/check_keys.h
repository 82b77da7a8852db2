// The part of CHECK DATABASE that compares key indexes with the events.
#pragma once

#include "catalog/segment_files.h"
#include "catalog/snapshot.h"

namespace quern::internal {

// Throws kCorrupt unless each sealed event's key is known once, with the event's time and version,
// and the index has no other key of a time whose events are kept.
void CheckKeyIndexes(const Snapshot& snapshot, SegmentTarget target, const Context& context);

}  // namespace quern::internal
