// Writing a rollup's rows anew, because what its definition stores has changed.
#pragma once

#include "change/operations.h"

namespace quern::internal {

// ALTER COLUMN ... TYPE. It copies the rows of a rollup whose stored columns change with the type.
Operation SetColumnTypeOperation(Storage& storage, ColumnId column, Type type);

// Computes the rows of outdated rollups again, for the time whose events are kept. A table for
// which that fails is left as it is: queries read its events instead, and the next writer tries
// again.
void RebuildOutdatedRollups(Storage& storage);

}  // namespace quern::internal
