#include "log/object_log.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "catalog/layouts.h"
#include "log/changes.h"
#include "log/object_sweep.h"

namespace quern::internal {
namespace {

ObjectStore& WithDatabase(ObjectStore& store, bool may_create) {
  if (!may_create || !ListRecords(store, kManifestFolder).empty()) return store;
  if (store.IsEmpty()) {
    StartDatabase(store, {});
  } else if (ListRecords(store, kManifestFolder).empty()) {
    Fail(ErrorCode::kInvalid, store.Describe(""),
         " is not a database: it holds objects, but no manifest; name a prefix that is unused or a "
         "database");
  }
  return store;
}

// Leaves in `files` those that no table and no named snapshot has.
void KeepUnknown(const Snapshot& snapshot, std::unordered_set<std::string_view>& files) {
  if (files.empty()) return;
  for (const Segment* segment : snapshot.AllSegments()) files.erase(segment->info().file);
}

[[noreturn]] void FailTooLate(std::string_view kind, std::string_view name) {
  Fail(ErrorCode::kConflict, "rows for ", kind, " ", Quoted(name),
       " were written more than a grace_period before their commit, and may have been removed; "
       "nothing was changed, so write them again");
}

void RefuseSegmentsBefore(int64_t fence, const Snapshot& before, const Snapshot& after) {
  after.tables.ForEachChangeSince(before.tables, [&](const auto* was, const auto* is) {
    if (is == nullptr) return;
    const Table* table = is->get();
    for (const uint64_t id : LayoutIds(*table)) {
      const Layout* old = was == nullptr ? nullptr : FindLayout(**was, id);
      const auto& segments = LayoutOf(*table, id).segments;
      if (old != nullptr && old->segments == segments) continue;
      std::unordered_set<std::string_view> doubtful;
      for (const LiveSegment& live : *segments) {
        const std::string& file = live.segment->info().file;
        if (StampOf(file) < fence) doubtful.insert(file);
      }
      if (old != nullptr) {
        for (const LiveSegment& live : *old->segments) doubtful.erase(live.segment->info().file);
      }
      KeepUnknown(before, doubtful);
      if (!doubtful.empty()) FailTooLate("table", table->name);
    }
  });
  after.named.ForEachChangeSince(before.named, [&](const auto* /*was*/, const auto* is) {
    if (is == nullptr) return;
    std::unordered_set<std::string_view> doubtful;
    for (const Segment* segment : is->second->state->AllSegments()) {
      if (StampOf(segment->info().file) < fence) doubtful.insert(segment->info().file);
    }
    KeepUnknown(before, doubtful);
    if (!doubtful.empty()) FailTooLate("snapshot", is->second->name);
  });
}

}  // namespace

ObjectLog::ObjectLog(ObjectStore& store, SegmentFiles& files, std::chrono::seconds grace_period,
                     bool may_create)
    : store_(WithDatabase(store, may_create)),
      files_(files),
      grace_period_(grace_period),
      follower_(store, files) {
  files.StampNames([this] { return std::max(store_.Now(), follower_.head()->fence); });
}

SnapshotPtr ObjectLog::Latest() {
  const ObjectFollower::HeadPtr head = follower_.head();
  return {head, &head->snapshot};
}

void ObjectLog::CatchUp(std::chrono::microseconds staleness) {
  follower_.CatchUp(std::chrono::steady_clock::now() - staleness);
}

void ObjectLog::Commit(absl::FunctionRef<void(Snapshot&)> change) {
  Waiting own{change};
  {
    const MutexLock lock(waiting_mutex_);
    waiting_.push_back(&own);
  }
  const MutexLock committing(commit_mutex_);
  if (!own.done) {
    std::vector<Waiting*> group;
    {
      const MutexLock lock(waiting_mutex_);
      group.swap(waiting_);
    }
    try {
      CommitGroup(group);
    } catch (...) {
      for (Waiting* each : group) each->failure = std::current_exception();
    }
    for (Waiting* each : group) each->done = true;
  }
  if (own.failure) std::rethrow_exception(own.failure);
}

void ObjectLog::CommitGroup(std::span<Waiting* const> group) {
  ObjectFollower::HeadPtr base = follower_.CatchUp(std::chrono::steady_clock::now());
  while (base != nullptr) {
    ObjectLogState next = Changed(*base, group);
    if (ByteWriter changes;
        !group.empty() && !WriteChanges(base->snapshot, next.snapshot, changes)) {
      return;
    }
    // The process may have been paused since it read the end of the log.
    base = follower_.IsRecent(*base) ? TryToPut(*base, std::move(next))
                                     : follower_.CatchUp(std::chrono::steady_clock::now());
  }
}

ObjectLogState ObjectLog::Changed(const Head& base, std::span<Waiting* const> group) const {
  // The server's clock is read in whole seconds.
  ObjectLogState next = {base.snapshot,
                         std::max(base.fence, store_.Now() - grace_period_.count() - 1)};
  for (Waiting* each : group) {
    try {
      Snapshot changed = next.snapshot;
      each->change(changed);
      RefuseSegmentsBefore(next.fence, next.snapshot, changed);
      next.snapshot = std::move(changed);
      each->failure = nullptr;
    } catch (...) {
      each->failure = std::current_exception();
    }
  }
  ++next.snapshot.commit;
  return next;
}

ObjectFollower::HeadPtr ObjectLog::TryToPut(const Head& base, ObjectLogState next) {
  // Enough, as a rule, to find the end of the log in the same round trip.
  constexpr size_t kCommitsAfterLoss = 4;
  const uint64_t number = next.snapshot.commit;
  const std::string name = RecordName(kCommitFolder, number);
  const std::string bytes = EncodeCommit(base, next);
  std::vector<std::string> found;
  bool may_be_written = false;
  try {
    if (!store_.PutIfAbsent(name, bytes, may_be_written)) {
      found = follower_.ReadCommits(base.snapshot.commit, kCommitsAfterLoss);
      if (found.empty()) Fail(ErrorCode::kIo, store_.Describe(name), " is taken, but missing");
    }
    // After a long enough pause, the name may have been free only because its commit was removed.
    const auto covers = [&](const ListedRecord& manifest) { return manifest.number >= number; };
    if (!follower_.IsRecent(base) &&
        std::ranges::any_of(ListRecords(store_, kManifestFolder), covers)) {
      Fail(ErrorCode::kIo, "minutes passed while ", store_.Describe(name), " was being written");
    }
  } catch (const Error& error) {
    Fail(error.code(), error.what(),
         may_be_written ? "; it is unknown whether the commit was made"
                        : "; the commit was not made");
  }
  if (!found.empty() && found[0] != bytes) {
    ObjectFollower::HeadPtr head = follower_.Adopt(base, found);
    if (found.size() < kCommitsAfterLoss) return head;
    return follower_.CatchUp(std::chrono::steady_clock::now());
  }
  follower_.AdoptOwn(base, next, bytes.size());
  if (number % ObjectFollower::kCommitsPerManifest != 0) return nullptr;
  try {
    WriteManifest(store_, next);
    follower_.NoteManifest(number);
  } catch (const std::exception&) {
    // The commit stands, and the next manifest will cover it.
  }
  return nullptr;
}

void ObjectLog::Checkpoint() {
  const ObjectFollower::HeadPtr head = follower_.head();
  if (head->manifest == head->snapshot.commit) return;
  WriteManifest(store_, *head);
  follower_.NoteManifest(head->snapshot.commit);
}

bool ObjectLog::IsLogLongerThan(uint64_t bytes) const {
  return follower_.head()->log_bytes >= bytes;
}

void ObjectLog::RemoveDeadFiles() {
  const MutexLock lock(sweep_mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_sweep_) return;
  next_sweep_ = now + std::chrono::milliseconds(grace_period_) / 8;
  files_.ForgetUnneeded();
  if (Sweep(store_, files_, *Latest(), grace_period_.count()) == SweepResult::kDone) return;
  {
    const MutexLock committing(commit_mutex_);
    CommitGroup({});
  }
  Checkpoint();
}

}  // namespace quern::internal
