#include "log/object_follower.h"

#include "base/error.h"
#include "catalog/layouts.h"

namespace quern::internal {
namespace {

bool HasSameRows(const Table& a, const Table& b) {
  const auto same_segment = [](const LiveSegment& x, const LiveSegment& y) {
    return x.segment == y.segment && LiveRows(x) == LiveRows(y);
  };
  const auto same_layout = [&](uint64_t id) {
    return std::ranges::equal(*LayoutOf(a, id).segments, *LayoutOf(b, id).segments, same_segment);
  };
  return a.version == b.version && a.tail.rows() + b.tail.rows() == 0 &&
         a.event_times == b.event_times && std::ranges::all_of(LayoutIds(a), same_layout);
}

void CountCommit(size_t bytes, ObjectFollower::Head& head) {
  const bool has_manifest = head.snapshot.commit % ObjectFollower::kCommitsPerManifest == 0;
  head.log_bytes = has_manifest ? 0 : head.log_bytes + bytes;
}

}  // namespace

Table Succeeding(const Table& old, Table table) {
  table.writes = old.writes;
  if (!HasSameRows(old, table)) table.writes.Add(kAnyWrite);
  const std::vector<Batch> rows = table.tail.Batches();
  table.tail = old.tail;
  table.tail.RemoveAll();
  for (const Batch& batch : rows) table.tail.Append(batch);
  if (table.version == old.version) table.automatic_versions = old.automatic_versions;
  return table;
}

ObjectFollower::ObjectFollower(ObjectStore& store, SegmentFiles& files)
    : store_(store), files_(files) {
  CatchUp(std::chrono::steady_clock::now());
}

ObjectFollower::HeadPtr ObjectFollower::head() const {
  const MutexLock lock(head_mutex_);
  return head_;
}

void ObjectFollower::Publish(Head head) {
  HeadPtr next = std::make_shared<const Head>(std::move(head));
  const MutexLock lock(head_mutex_);
  head_.swap(next);
}

bool ObjectFollower::IsRecent(const Head& head) const {
  // Half of the time is a margin for servers whose clocks differ.
  return store_.Now() - head.newest_at < kCommitLifeSeconds / 2;
}

ObjectFollower::HeadPtr ObjectFollower::CatchUp(std::chrono::steady_clock::time_point since) {
  constexpr size_t kMostAtOnce = 16;
  if (caught_up_to_.load() >= since && head() != nullptr) return head();
  const MutexLock lock(moving_mutex_);
  while (caught_up_to_.load() < since || head() == nullptr) {
    const auto started = std::chrono::steady_clock::now();
    const int64_t asked = store_.Now();
    Head next = head() == nullptr ? Head() : *head();
    if (!IsRecent(next)) {
      SkipToNewestManifest(next);
      next.newest_at = asked;
    }
    for (size_t count = 1;; count = std::min(2 * count, kMostAtOnce)) {
      const std::vector<std::string> commits = ReadCommits(next.snapshot.commit, count);
      Apply(commits, next);
      if (commits.size() < count) break;
    }
    // The replies may have shown that it is later than this process thought.
    if (!IsRecent(next)) continue;
    next.newest_at = std::min(asked, store_.Now());
    Publish(std::move(next));
    caught_up_to_ = started;
  }
  return head();
}

void ObjectFollower::SkipToNewestManifest(Head& next) {
  const std::vector<ListedRecord> manifests = ListRecords(store_, kManifestFolder);
  if (manifests.empty()) {
    if (head() != nullptr)
      Fail(ErrorCode::kCorrupt, store_.Describe(""), " has lost its manifests");
    Fail(ErrorCode::kInvalid, store_.Describe(""),
         " holds no database; open it without read_only to make one");
  }
  next.manifest = manifests.back().number;
  if (head() != nullptr && next.manifest <= next.snapshot.commit) return;
  ObjectLogState state = ReadManifest(store_, files_, next.manifest);
  for (const auto& old : next.snapshot.tables) {
    if (const auto table = state.snapshot.TableById(old->id)) {
      state.snapshot.Put(Succeeding(*old, *table));
    }
  }
  next = {std::move(state), next.newest_at, next.manifest};
  files_.ForgetUnneeded();
}

std::vector<std::string> ObjectFollower::ReadCommits(uint64_t number, size_t count) {
  std::vector<std::string> names;
  while (names.size() < count) names.push_back(RecordName(kCommitFolder, ++number));
  std::vector<std::string> commits;
  for (std::optional<std::string>& commit : store_.ReadAll(names)) {
    if (!commit) break;
    commits.push_back(*std::move(commit));
  }
  return commits;
}

void ObjectFollower::Apply(std::span<const std::string> commits, Head& head) {
  for (const std::string& commit : commits) {
    ApplyCommit(commit, files_, head);
    CountCommit(commit.size(), head);
    if (head.log_bytes == 0) files_.ForgetUnneeded();
  }
}

ObjectFollower::HeadPtr ObjectFollower::Adopt(const Head& base,
                                              std::span<const std::string> commits) {
  const MutexLock lock(moving_mutex_);
  const uint64_t known = head()->snapshot.commit - base.snapshot.commit;
  if (known < commits.size()) {
    Head next = *head();
    Apply(commits.subspan(known), next);
    Publish(std::move(next));
  }
  return head();
}

void ObjectFollower::AdoptOwn(const Head& base, ObjectLogState next, size_t bytes) {
  const MutexLock lock(moving_mutex_);
  if (head()->snapshot.commit != base.snapshot.commit) return;
  Head adopted = {std::move(next), head()->newest_at, head()->manifest, head()->log_bytes};
  CountCommit(bytes, adopted);
  Publish(std::move(adopted));
}

void ObjectFollower::NoteManifest(uint64_t number) {
  const MutexLock lock(moving_mutex_);
  Head next = *head();
  next.manifest = number;
  next.log_bytes = 0;
  Publish(std::move(next));
}

}  // namespace quern::internal
