// Reading all of a database: to copy it, or to check it.
#pragma once

#include "catalog/snapshot.h"
#include "store/store.h"

namespace quern::internal {

struct Storage;

struct CheckReport {
  uint64_t files = 0;
  uint64_t bytes = 0;
};

// The snapshot under the identity of a new backup of its database.
Snapshot AsBackup(Snapshot snapshot, int64_t now);
// All of a segment's file. Throws kCorrupt if it is damaged.
std::string VerifiedBytes(const SegmentInfo& info, Store& store);
bool HoldsNothing(Store& store);

// Copies no dead value (maintenance/purge.h). `to` is empty, and is left so after a failure.
void CopyDatabase(const Snapshot& original, Storage& from, Store& to, const Context& context);

// Reads the manifest and the log afresh, which must reach at least to `commit`.
CheckReport CheckCatalog(Store& store, BlockCache& cache, uint64_t commit);
CheckReport CheckSegments(const Snapshot& snapshot, Store& store, const Context& context);

}  // namespace quern::internal
