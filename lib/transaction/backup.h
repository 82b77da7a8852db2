// Reading all of a database: to copy it, or to check it.
#pragma once

#include "transaction/engine.h"

namespace quern::internal {

// `to` is empty, and is left so after a failure.
void CopyDatabase(const Snapshot& snapshot, Store& from, Store& to, const Context& context);

// Reads the manifest and the log afresh, which must reach at least to `commit`.
CheckReport CheckCatalog(Store& store, BlockCache& cache, uint64_t commit);
CheckReport CheckSegments(const Snapshot& snapshot, Store& store, const Context& context);

}  // namespace quern::internal
