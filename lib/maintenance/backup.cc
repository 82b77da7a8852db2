#include "maintenance/backup.h"

#include <algorithm>

#include "base/error.h"
#include "log/follower.h"
#include "log/generation.h"
#include "log/object_follower.h"
#include "maintenance/purge.h"
#include "store/memory_store.h"

namespace quern::internal {
namespace {

// From one read of the whole file, and so not from copies that the store has kept.
std::unique_ptr<Store> VerifiedCopy(const SegmentInfo& info, Store& store) {
  std::unique_ptr<Store> copy = MakeMemoryStore(store.Describe("") + '/');
  copy->Write(info.file, store.ReadRange(info.file, 0, info.file_bytes));
  MemoryBudget none(0);
  BlockCache cache(0, none);
  Segment(info, *copy, cache).Verify();
  return copy;
}

CheckReport CheckObjectLog(ObjectStore& store, SegmentFiles& files, uint64_t commit) {
  const ObjectFollower::HeadPtr head = ObjectFollower(store, files).head();
  const uint64_t last = head->snapshot.commit;
  const std::vector<ListedRecord> listed = ListRecords(store, kCommitFolder);
  const std::string next = RecordName(kCommitFolder, last + 1);
  if (last < commit || (!listed.empty() && listed.back().number > last && !store.Size(next))) {
    Fail(ErrorCode::kCorrupt, store.Describe(next), " is missing");
  }
  return {1 + last - head->manifest,
          store.Size(RecordName(kManifestFolder, head->manifest)).value_or(0) + head->log_bytes};
}

}  // namespace

Snapshot AsBackup(Snapshot snapshot, int64_t now) {
  snapshot.identity = {.id = NewDatabaseId(),
                       .backups = 1,
                       .original_id = snapshot.identity.id,
                       .original_commit = snapshot.commit,
                       .backed_up_at = now};
  return snapshot;
}

std::string VerifiedBytes(const SegmentInfo& info, Store& store) {
  return VerifiedCopy(info, store)->ReadRange(info.file, 0, info.file_bytes);
}

bool HoldsNothing(Store& store) {
  auto* const bucket = dynamic_cast<ObjectStore*>(&store);
  return bucket != nullptr ? bucket->IsEmpty() : store.List().empty();
}

void CopyDatabase(const Snapshot& original, Storage& from, Store& to, const Context& context) {
  auto* const bucket = dynamic_cast<ObjectStore*>(&to);
  const auto refuse = [&] {
    Fail(ErrorCode::kInvalid, "cannot back up to ", to.Describe(""),
         ": it is not empty; name a folder that is new or empty, or add to an earlier backup with "
         "(INCREMENTAL)");
  };
  const auto require_empty = [&] {
    if (!HoldsNothing(to)) refuse();
  };
  require_empty();
  const Hold lock = to.LockForWriting();
  require_empty();
  SegmentFiles rewritten(to, from.cache);
  bool may_stand = false;
  std::vector<std::string> names;
  try {
    const SegmentTarget sizes = from.Target();
    const Snapshot snapshot =
        WithoutDeadValues(original, {rewritten, sizes.rows, sizes.memory}, context);
    std::vector<std::string> unneeded = rewritten.Names();
    for (const Segment* segment : snapshot.AllSegments()) {
      context.CheckCancelled();
      const SegmentInfo& info = segment->info();
      names.push_back(info.file);
      if (std::erase(unneeded, info.file) == 0)
        to.Write(info.file, VerifiedBytes(info, *from.store));
    }
    for (const std::string& name : unneeded) to.Remove(name);
    to.Sync(names);
    if (bucket == nullptr) {
      CreateLog(to, 1, /*syncs=*/true);
      PublishManifest(to, 1, snapshot);
    } else {
      // From here on a manifest may stand whatever the reply, and then needs its segments.
      names.clear();
      may_stand = true;
      if (!StartDatabase(*bucket, snapshot)) refuse();
    }
  } catch (...) {
    if (!may_stand) std::ranges::copy(rewritten.Names(), std::back_inserter(names));
    names.insert(names.begin(),
                 {ManifestName(1), Concat(ManifestName(1), kTemporarySuffix), LogName(1)});
    for (const std::string& name : names) to.Remove(name);
    throw;
  }
}

CheckReport CheckCatalog(Store& store, BlockCache& cache, uint64_t commit) {
  SegmentFiles files(store, cache);
  if (auto* bucket = dynamic_cast<ObjectStore*>(&store))
    return CheckObjectLog(*bucket, files, commit);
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
  const std::vector<const Segment*> segments = snapshot.AllSegments();
  context.ForEach(segments.size(), [&](size_t i) {
    const SegmentInfo& info = segments[i]->info();
    if (store.is_remote()) {
      VerifiedCopy(info, store);
    } else {
      segments[i]->Verify();
    }
    if (store.Size(info.file) != info.file_bytes) {
      Fail(ErrorCode::kCorrupt, store.Describe(info.file), " is damaged: its length has changed");
    }
  });
  CheckReport report{.files = segments.size()};
  for (const Segment* segment : segments) report.bytes += segment->info().file_bytes;
  return report;
}

}  // namespace quern::internal
