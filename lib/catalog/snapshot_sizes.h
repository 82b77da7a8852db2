// How much room the named snapshots of a database take.
#pragma once

#include "catalog/snapshot.h"

namespace quern::internal {

struct SnapshotSize {
  NamedSnapshotPtr snapshot;
  uint64_t tables = 0;
  uint64_t bytes = 0;         // Of all the segment files that it needs.
  uint64_t unique_bytes = 0;  // Of those that neither the present nor another snapshot needs.
};

// Oldest first.
std::vector<SnapshotSize> SizesOfSnapshots(const Snapshot& database);

}  // namespace quern::internal
