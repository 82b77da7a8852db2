#include "log/object_follower.h"

#include <numeric>

#include "base/error.h"

namespace quern::internal {
namespace {

// Open transactions know the rows of a tail by serial numbers, and deletions by their count.
// Neither is stored, so a table that is read anew has to go on counting where `old` was.
Table Succeeding(const Table& old, Table table) {
  const std::vector<Batch> rows = table.tail.Batches();
  std::vector<uint32_t> all(old.tail.rows());
  std::iota(all.begin(), all.end(), 0);
  table.tail = old.tail;
  table.tail.Remove(all);
  for (const Batch& batch : rows) table.tail.Append(batch);
  table.rewrites = old.rewrites + 1;
  if (table.version == old.version) table.automatic_versions = old.automatic_versions;
  return table;
}

void CountCommit(size_t bytes, ObjectFollower::Head& head) {
  const bool has_manifest = head.snapshot.commit % ObjectFollower::kCommitsPerManifest == 0;
  head.log_bytes = has_manifest ? 0 : head.log_bytes + bytes;
}

}  // namespace

ObjectFollower::ObjectFollower(ObjectStore& store, SegmentFiles& files)
    : store_(store), files_(files) {
  CatchUp(std::chrono::steady_clock::now());
}

ObjectFollower::HeadPtr ObjectFollower::head() const {
  const std::lock_guard lock(head_mutex_);
  return head_;
}

void ObjectFollower::Publish(Head head) {
  HeadPtr next = std::make_shared<const Head>(std::move(head));
  const std::lock_guard lock(head_mutex_);
  head_.swap(next);
}

bool ObjectFollower::IsRecent(const Head& head) const {
  // The other half is for clocks of servers that differ.
  return store_.Now() - head.newest_at < kCommitLifeSeconds / 2;
}

ObjectFollower::HeadPtr ObjectFollower::CatchUp(std::chrono::steady_clock::time_point since) {
  constexpr size_t kMostAtOnce = 16;
  if (caught_up_to_.load() >= since && head() != nullptr) return head();
  const std::lock_guard lock(moving_mutex_);
  while (caught_up_to_.load() < since || head_ == nullptr) {
    const auto started = std::chrono::steady_clock::now();
    const int64_t asked = store_.Now();
    Head next = head_ == nullptr ? Head() : *head_;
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
  return head_;
}

void ObjectFollower::SkipToNewestManifest(Head& head) {
  const std::vector<ListedRecord> manifests = ListRecords(store_, kManifestFolder);
  if (manifests.empty()) {
    if (head_ != nullptr) Fail(ErrorCode::kCorrupt, store_.Describe(""), " has lost its manifests");
    Fail(ErrorCode::kInvalid, store_.Describe(""),
         " holds no database; open it without read_only to make one");
  }
  head.manifest = manifests.back().number;
  if (head_ != nullptr && head.manifest <= head.snapshot.commit) return;
  ObjectLogState state = ReadManifest(store_, files_, head.manifest);
  for (const auto& old : head.snapshot.tables) {
    if (const auto table = state.snapshot.TableById(old->id)) {
      state.snapshot.Put(Succeeding(*old, *table));
    }
  }
  head = {std::move(state), head.newest_at, head.manifest};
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
  const std::lock_guard lock(moving_mutex_);
  const uint64_t known = head_->snapshot.commit - base.snapshot.commit;
  if (known < commits.size()) {
    Head next = *head_;
    Apply(commits.subspan(known), next);
    Publish(std::move(next));
  }
  return head_;
}

void ObjectFollower::AdoptOwn(const Head& base, ObjectLogState next, size_t bytes) {
  const std::lock_guard lock(moving_mutex_);
  if (head_->snapshot.commit != base.snapshot.commit) return;
  Head head = {std::move(next), head_->newest_at, head_->manifest, head_->log_bytes};
  CountCommit(bytes, head);
  Publish(std::move(head));
}

void ObjectFollower::NoteManifest(uint64_t number) {
  const std::lock_guard lock(moving_mutex_);
  Head head = *head_;
  head.manifest = number;
  head.log_bytes = 0;
  Publish(std::move(head));
}

}  // namespace quern::internal
