#include "log/object_sweep.h"

#include <unordered_set>

namespace quern::internal {
namespace {

std::unordered_set<std::string> SegmentNamesOf(const Snapshot& snapshot) {
  std::unordered_set<std::string> names;
  for (const Segment* segment : snapshot.AllSegments()) names.insert(segment->info().file);
  return names;
}

std::optional<uint64_t> NewestBefore(std::span<const ListedRecord> records, int64_t time) {
  std::optional<uint64_t> newest;
  for (const auto& [number, written] : records) {
    if (written < time) newest = number;
  }
  return newest;
}

void RemoveRecordsBelow(uint64_t end, std::span<const ListedRecord> records,
                        std::string_view folder, ObjectStore& store) {
  std::vector<std::string> names;
  for (const ListedRecord& record : records) {
    if (record.number < end) names.push_back(RecordName(folder, record.number));
  }
  store.RemoveAll(names);
}

}  // namespace

SweepResult Sweep(ObjectStore& store, SegmentFiles& files, const Snapshot& latest,
                  int64_t grace_seconds) {
  const std::vector<ListedRecord> manifests = ListRecords(store, kManifestFolder);
  const int64_t now = store.Now();
  if (const auto covering = NewestBefore(manifests, now - kCommitLifeSeconds)) {
    RemoveRecordsBelow(*covering + 1, ListRecords(store, kCommitFolder), kCommitFolder, store);
  }
  const std::optional<uint64_t> settled = NewestBefore(manifests, now - grace_seconds);
  if (!settled) return SweepResult::kDone;

  const ObjectLogState state = ReadManifest(store, files, *settled);
  const std::unordered_set<std::string> then = SegmentNamesOf(state.snapshot);
  const std::unordered_set<std::string> live = SegmentNamesOf(latest);
  std::vector<std::string> dead;
  bool some_wait = false;
  for (std::string& name : store.List()) {
    if (!name.ends_with(kSegmentSuffix) || live.contains(name)) continue;
    if (StampOf(name) < state.fence && !then.contains(name)) {
      dead.push_back(std::move(name));
    } else {
      some_wait = true;
    }
  }
  store.RemoveAll(dead);
  // Someone may be reading a manifest that was the newest, or the settled one, a moment ago.
  if (const auto kept = NewestBefore(manifests, now - grace_seconds - kCommitLifeSeconds)) {
    RemoveRecordsBelow(*kept, manifests, kManifestFolder, store);
  }
  return some_wait && *settled == manifests.back().number ? SweepResult::kNeedsManifest
                                                          : SweepResult::kDone;
}

}  // namespace quern::internal
