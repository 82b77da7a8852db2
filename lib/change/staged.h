// Rows that are in segments, but in no commit. They are held as their table, as it was defined when
// they were written, with no other rows.
#pragma once

#include "change/operations.h"

namespace quern::internal {

Table StageRows(PendingRows& rows, const Context& context);

// Throws kInvalid unless they were written to the store that they would be read from.
void RequireStagedFiles(const Table& staged);
// Whether the snapshot has one of their segments.
bool HasStagedRows(const Snapshot& snapshot, const Table& staged);
Operation StagedOperation(const Table& staged);

}  // namespace quern::internal
