#include "catalog/snapshot_sizes.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace quern::internal {

std::vector<SnapshotSize> SizesOfSnapshots(const Snapshot& database) {
  absl::flat_hash_map<const Segment*, size_t> holders;
  for (const Segment* segment : database.StateToKeep().AllSegments()) ++holders[segment];
  for (const auto& [key, named] : database.named) {
    for (const Segment* segment : named->state->AllSegments()) ++holders[segment];
  }
  std::vector<SnapshotSize> sizes;
  for (const auto& [key, named] : database.named) {
    SnapshotSize& size = sizes.emplace_back(SnapshotSize{named});
    size.tables = std::ranges::distance(named->state->tables);
    for (const Segment* segment : named->state->AllSegments()) {
      size.bytes += segment->info().file_bytes;
      if (holders[segment] == 1) size.unique_bytes += segment->info().file_bytes;
    }
  }
  std::ranges::stable_sort(sizes, {}, [](const SnapshotSize& size) {
    return std::pair(size.snapshot->created, size.snapshot->state->commit);
  });
  return sizes;
}

}  // namespace quern::internal
