#include "ingest/segment_pool.h"

#include <absl/cleanup/cleanup.h>

namespace quern::internal {

struct SegmentPool::OpenSegment {
  OpenSegment(SegmentShape shape, int64_t key, size_t number, const Context& context)
      : builder(std::make_unique<SegmentBuilder>(std::move(shape), context.instruction_set)),
        key(key),
        number(number) {}

  std::unique_ptr<SegmentBuilder> builder;
  const int64_t key;
  const size_t number;
  size_t rows = 0;
  size_t bytes = 0;
  uint64_t last_used = 0;  // By `rows_seen_`.
  size_t users = 0;
  bool retired = false;
};

SegmentPool::SegmentPool(SegmentTarget target, SegmentShape shape, const Context& context)
    : target_(target),
      shape_(std::move(shape)),
      context_(context),
      most_bytes_(context.memory != nullptr ? context.memory->limit() / 2 : SIZE_MAX),
      // One segment is filled while another, at twice its size, is written.
      most_open_bytes_(std::min(target.memory, most_bytes_ / 3)),
      reservation_(context.memory) {}

void SegmentPool::Add(int64_t key, const Batch& batch, const std::function<void()>& placed) {
  const std::shared_ptr<OpenSegment> segment = Enter(key, batch.rows);
  if (placed) placed();
  segment->builder->Append(batch);
  for (const std::shared_ptr<OpenSegment>& full : Leave(segment)) Write(*full);
}

bool SegmentPool::HasSeen(int64_t key) {
  const MutexLock lock(mutex_);
  return seen_.contains(key);
}

std::shared_ptr<SegmentPool::OpenSegment> SegmentPool::Enter(int64_t key, size_t rows) {
  const MutexLock lock(mutex_);
  while (writing_bytes_ > 0 && open_bytes_ + writing_bytes_ > most_bytes_)
    write_ended_.Wait(mutex_);
  auto slot = open_.find(key);
  if (slot == open_.end()) {
    // `open_` changes last, since other threads still use the pool after an allocation fails here.
    auto fresh = std::make_shared<OpenSegment>(shape_, key, written_.size(), context_);
    written_.emplace_back();
    seen_.insert(key);
    slot = open_.emplace(key, std::move(fresh)).first;
  }
  std::shared_ptr<OpenSegment> segment = slot->second;
  ++segment->users;
  segment->rows += rows;
  segment->last_used = rows_seen_ += rows;
  if (segment->rows >= target_.rows) Retire(*segment);
  return segment;
}

std::vector<std::shared_ptr<SegmentPool::OpenSegment>> SegmentPool::Leave(
    const std::shared_ptr<OpenSegment>& segment) {
  std::vector<std::shared_ptr<OpenSegment>> full;
  const MutexLock lock(mutex_);
  if (--segment->users == 0 && segment->retired) full.push_back(segment);
  if (segment->retired) return full;

  open_bytes_ -= std::exchange(segment->bytes, segment->builder->Bytes());
  open_bytes_ += segment->bytes;
  // When other work holds the memory, segments are written early, but never below a quarter of the
  // usual size.
  const bool granted =
      reservation_.TryResize(open_bytes_ + writing_bytes_) || open_bytes_ < most_open_bytes_ / 4;
  if (granted && open_bytes_ <= most_open_bytes_) return full;

  // Writes the largest segment, but prefers one that has had no rows for long: input in the order
  // of time will not come back to it.
  const auto urgency = [&, rows_seen = rows_seen_](const OpenSegment& each) {
    return each.bytes * (rows_seen - each.last_used > target_.rows ? 16 : 1);
  };
  std::shared_ptr<OpenSegment> chosen = segment;
  for (const auto& [key, each] : open_) {
    if (urgency(*each) > urgency(*chosen)) chosen = each;
  }
  Retire(*chosen);
  if (chosen->users == 0) full.push_back(chosen);
  return full;
}

void SegmentPool::Retire(OpenSegment& segment) {
  segment.retired = true;
  open_bytes_ -= segment.bytes;
  open_.erase(segment.key);
}

void SegmentPool::AccountForWriting(size_t added, size_t removed) {
  const MutexLock lock(mutex_);
  writing_bytes_ += added - removed;
  reservation_.TryResize(open_bytes_ + writing_bytes_);
  write_ended_.NotifyAll();
}

void SegmentPool::Write(OpenSegment& segment) {
  const size_t bytes = 2 * segment.builder->Bytes();
  AccountForWriting(bytes, 0);
  const absl::Cleanup on_exit = [&] { AccountForWriting(0, bytes); };
  // An object store takes a file whole anyway, and reads neighbouring columns in one request.
  const auto order = target_.files.store().is_remote() ? SegmentBuilder::ColumnOrder::kAsInShape
                                                       : SegmentBuilder::ColumnOrder::kAsFinished;
  LiveSegment live = target_.files.Write([&](NewFile& file) {
    return std::move(*std::exchange(segment.builder, nullptr)).Finish(file, order, context_);
  });
  const MutexLock lock(mutex_);
  written_[segment.number] = std::move(live);
}

std::vector<LiveSegment> SegmentPool::Finish() {
  const MutexLock lock(mutex_);
  std::vector<std::shared_ptr<OpenSegment>> rest;
  for (auto& [key, segment] : open_) rest.push_back(std::move(segment));
  open_bytes_ = 0;
  {
    const MutexUnlock unlock(mutex_);
    context_.ForEach(rest.size(), [&](size_t i) { Write(*rest[i]); });
  }
  reservation_.TryResize(0);
  target_.files.Sync(written_);
  return std::move(written_);
}

}  // namespace quern::internal
