#include "log/folder_log.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "log/changes.h"
#include "log/generation.h"

namespace quern::internal {
namespace {

constexpr size_t kMostKeptBytes = 1 << 20;

// Fetches the memory for the next commit's bytes. It may be in the cache of the thread that folded
// the last ones, and the unlock after writing it would then stall.
#if defined(__x86_64__)
[[gnu::target("prfchw")]]
#endif
void PrefetchForAppend(const std::string& bytes) {
  for (const size_t ahead : {128, 192, 256}) {
    __builtin_prefetch(bytes.data() + std::min(bytes.size() + ahead, bytes.capacity()), 1);
  }
  asm volatile("");  // GCC drops calls of a function that only prefetches.
}

// Takes back what was written to a frame, unless that is kept.
class FrameMark {
 public:
  explicit FrameMark(ByteWriter& frame) : frame_(frame), size_(frame.size()) {
    if (size_ == 0) frame_.bytes().resize(kFrameHeaderBytes);
  }
  ~FrameMark() { frame_.bytes().resize(size_); }

  void Keep() { size_ = frame_.size(); }

 private:
  ByteWriter& frame_;
  size_t size_;
};

}  // namespace

FolderLog::FolderLog(SegmentFiles& files, Mode mode) : files_(files), mode_(mode) {
  Follower follower(files);
  if (mode != Mode::kVolatile) {
    follower.CatchUp();
    log_.emplace(files, follower.position(), follower.snapshot(), mode == Mode::kSynced);
  }
  visible_ = std::make_shared<const Snapshot>(follower.snapshot());
}

SnapshotPtr FolderLog::Latest() {
  if (const MutexLock lock(visible_mutex_); appended_.commits == 0) return visible_;
  const MutexLock fold_lock(fold_mutex_);
  const MutexLock lock(visible_mutex_);
  if (appended_.commits == 0) return visible_;
  SnapshotPtr snapshot = visible_;
  const Appended folded = appended_;
  {
    const MutexUnlock unlock(visible_mutex_);
    snapshot = Fold(*snapshot, folded);
  }
  appended_.commits -= folded.commits;
  appended_.rows -= folded.rows;
  appended_.bytes -= folded.bytes;
  appended_.changes.erase(0, folded.bytes);
  if (appended_.changes.capacity() > kMostKeptBytes) appended_.changes.shrink_to_fit();
  return visible_ = std::move(snapshot);
}

SnapshotPtr FolderLog::LatestDefinitions() {
  const MutexLock lock(visible_mutex_);
  return visible_;
}

void FolderLog::Publish(SnapshotPtr snapshot) {
  const MutexLock lock(visible_mutex_);
  visible_.swap(snapshot);
}

void FolderLog::Commit(absl::FunctionRef<void(Snapshot&)> change) {
  const MutexLock lock(mutex_);
  const SnapshotPtr before = head_ != nullptr ? head_ : Latest();
  const auto after = std::make_shared<Snapshot>(*before);
  change(*after);
  ++after->commit;
  if (!log_) return Publish(after);

  if (group_ == nullptr) group_ = std::make_shared<Group>();
  if (FrameMark mark(frame_); WriteChanges(*before, *after, frame_)) {
    mark.Keep();
    head_ = after;
  }
  // A commit that changes nothing still waits for those that it has seen, which may yet fail.
  if (head_ == nullptr) return;
  const std::shared_ptr<Group> group = group_;
  while (!group->done) {
    if (log_busy_ || maintenance_waiting_ > 0) {
      log_free_.Wait(mutex_);
    } else {
      FlushGroup();
    }
  }
  if (group->failure) std::rethrow_exception(group->failure);
}

void FolderLog::FlushGroup() {
  const std::shared_ptr<Group> group = std::move(group_);
  std::string frame = std::exchange(frame_.bytes(), {});
  const SnapshotPtr snapshot = head_;
  log_busy_ = true;
  try {
    const MutexUnlock unlock(mutex_);
    if (!frame.empty()) {
      if (!log_->is_sound()) log_->StartGeneration(*Latest());
      log_->Append(frame);
      Publish(snapshot);
    }
  } catch (...) {
    group->failure = std::current_exception();
  }
  log_busy_ = false;
  group->done = true;
  log_free_.NotifyAll();
  if (group->failure || head_ == snapshot) head_ = nullptr;
  if (group->failure && group_ != nullptr) {
    // The next group was built on this one.
    frame_.bytes().clear();
    *std::exchange(group_, nullptr) = *group;
  }
}

std::optional<size_t> FolderLog::TryAppend(const Table& table, std::span<const Batch> rows,
                                           std::span<const TimeSpan> times) {
  if (mode_ == Mode::kSynced) return std::nullopt;
  const MutexLock lock(mutex_);
  if (log_busy_ || head_ != nullptr || (log_ && !log_->is_sound())) return std::nullopt;
  uint64_t commit = 0;
  bool has_other_table = false;
  {
    const MutexLock visible_lock(visible_mutex_);
    const auto* current = visible_->tables.Find(table.id);
    if (current == nullptr || (*current)->version != table.version) return std::nullopt;
    // It takes a Commit to record the first write to a backup.
    if (visible_->identity.is_unwritten_backup()) return std::nullopt;
    commit = visible_->commit + appended_.commits + 1;
    has_other_table = appended_.commits > 0 && appended_.table_id != table.id;
  }
  if (has_other_table) Latest();

  const FrameMark mark(frame_);
  WriteAppend(commit, table.id, rows, times, frame_);
  const MutexLock visible_lock(visible_mutex_);
  // Before it is logged, since nothing may fail after that.
  appended_.changes.erase(appended_.bytes);
  appended_.changes += std::string_view(frame_.bytes()).substr(kFrameHeaderBytes);
  if (log_) {
    const MutexUnlock unlock(visible_mutex_);
    log_->Append(frame_.bytes());
  }
  appended_.bytes = appended_.changes.size();
  PrefetchForAppend(appended_.changes);
  appended_.table_id = table.id;
  ++appended_.commits;
  for (const Batch& batch : rows) appended_.rows += batch.rows;
  return frame_.size();
}

SnapshotPtr FolderLog::Fold(const Snapshot& before, const Appended& appended) {
  Table table = *before.TableById(appended.table_id);
  ByteReader in(std::string_view(appended.changes).substr(0, appended.bytes), "the latest commits");
  ApplyAppends(in, appended.rows, table);
  auto after = std::make_shared<Snapshot>(before);
  after->Put(std::move(table));
  after->commit += appended.commits;
  return after;
}

void FolderLog::AwaitLog() {
  ++maintenance_waiting_;
  while (log_busy_) log_free_.Wait(mutex_);
  --maintenance_waiting_;
  log_free_.NotifyAll();
}

void FolderLog::Checkpoint() {
  if (!log_) return;
  const MutexLock lock(mutex_);
  AwaitLog();
  log_busy_ = true;
  {
    const absl::Cleanup free_log = [&] {
      mutex_.AssertHeld();
      log_busy_ = false;
      log_free_.NotifyAll();
    };
    const MutexUnlock unlock(mutex_);
    if (!log_->is_sound() || log_->log_bytes() > kLogHeaderBytes) log_->StartGeneration(*Latest());
  }
  const uint64_t generation = log_->generation();
  // Freeing a long log takes milliseconds, which commits need not wait for.
  const MutexUnlock unlock(mutex_);
  log_->RemoveGenerationsBefore(generation);
}

bool FolderLog::IsLogLongerThan(uint64_t bytes) const {
  return log_ && log_->log_bytes() >= std::max(bytes, log_->manifest_bytes());
}

void FolderLog::RemoveDeadFiles() {
  files_.RemoveUnneeded([&] { return LastCommit(); });
}

std::optional<uint64_t> FolderLog::LastCommit() {
  const MutexLock lock(mutex_);
  AwaitLog();
  if (log_ && log_->is_in_doubt()) return std::nullopt;
  return Latest()->commit;
}

}  // namespace quern::internal
