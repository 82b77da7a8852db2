// The fields of the records in manifests and logs.
#pragma once

#include "catalog/snapshot.h"
#include "log/archive.h"

namespace quern::internal {

// Only the definition: not the id, nor rows, segments or bounds. Reading makes its rollups and its
// key anew, with empty layouts.
void Transfer(Archive& a, Table& table);
// All but the range of a key segment.
void Transfer(Archive& a, SegmentInfo& info);
void Transfer(Archive& a, View& view);
void Transfer(Archive& a, Ancestor& ancestor);
void Transfer(Archive& a, WriteSummary& write);
void Transfer(Archive& a, ClockRecord& clock);
// All but the number of backups, which has to be read first.
void Transfer(Archive& a, DatabaseIdentity& identity);

}  // namespace quern::internal
