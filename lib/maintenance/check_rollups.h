// The part of CHECK DATABASE that compares rollups with events.
#pragma once

#include "catalog/snapshot.h"

namespace quern::internal {

// Computes each rollup again, for the buckets whose events are all kept. Throws kCorrupt, naming
// the rollup and the first bucket, if what it stores differs by more than rounding or a sketch's
// error explains.
void CheckRollups(const Snapshot& snapshot, const Context& context);

}  // namespace quern::internal
