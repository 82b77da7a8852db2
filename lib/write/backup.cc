#include "write/backup.h"

#include "base/error.h"
#include "catalog/follower.h"
#include "catalog/generation.h"
#include "catalog/layouts.h"

namespace quern::internal {
namespace {

std::vector<const Segment*> AllSegments(const Snapshot& snapshot) {
  std::vector<const Segment*> all;
  for (const auto& table : snapshot.tables) {
    for (const uint64_t layout : LayoutIds(*table)) {
      for (const LiveSegment& live : *LayoutOf(*table, layout).segments) {
        all.push_back(live.segment.get());
      }
    }
  }
  return all;
}

}  // namespace

void CopyDatabase(const Snapshot& snapshot, Store& from, Store& to, const Context& context) {
  const auto require_empty = [&] {
    if (to.List().empty()) return;
    Fail(ErrorCode::kInvalid, "cannot back up to ", to.Describe(""),
         ": it is not empty; name a folder that is new or empty");
  };
  require_empty();
  const Hold lock = to.LockForWriting();
  require_empty();
  std::vector<std::string> names;
  try {
    for (const Segment* segment : AllSegments(snapshot)) {
      context.CheckCancelled();
      const SegmentInfo& info = segment->info();
      names.push_back(info.file);
      to.Write(info.file, from.ReadRange(info.file, 0, info.file_bytes));
    }
    to.Sync(names);
    CreateLog(to, 1);
    PublishManifest(to, 1, snapshot);
  } catch (...) {
    names.insert(names.begin(),
                 {ManifestName(1), Concat(ManifestName(1), kTemporarySuffix), LogName(1)});
    for (const std::string& name : names) to.Remove(name);
    throw;
  }
}

CheckReport CheckCatalog(Store& store, BlockCache& cache, uint64_t commit) {
  SegmentFiles files(store, cache);
  Follower follower(files);
  follower.CatchUp();
  const Follower::Position& read = follower.position();
  if (read.generation == 0) Fail(ErrorCode::kCorrupt, store.Describe(""), " has lost its manifest");
  if (follower.snapshot().commit < commit) {
    Fail(ErrorCode::kCorrupt, store.Describe(LogName(read.generation)),
         " is damaged: its last commits cannot be read");
  }
  return {.files = 2, .bytes = read.manifest_bytes + read.log_bytes};
}

CheckReport CheckSegments(const Snapshot& snapshot, Store& store, const Context& context) {
  const std::vector<const Segment*> segments = AllSegments(snapshot);
  context.ForEach(segments.size(), [&](size_t i) {
    const SegmentInfo& info = segments[i]->info();
    segments[i]->Verify();
    if (store.Size(info.file) != info.file_bytes) {
      Fail(ErrorCode::kCorrupt, store.Describe(info.file), " is damaged: its length has changed");
    }
  });
  CheckReport report{.files = segments.size()};
  for (const Segment* segment : segments) report.bytes += segment->info().file_bytes;
  return report;
}

}  // namespace quern::internal
