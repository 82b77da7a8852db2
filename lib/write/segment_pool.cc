#include "write/segment_pool.h"

namespace quern::internal {

struct SegmentPool::Filling {
  Filling(SegmentShape shape, int64_t key, size_t number, const Context& context)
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
    : target_(target), shape_(std::move(shape)), context_(context), reservation_(context.memory) {}

void SegmentPool::Add(int64_t key, const Batch& batch, const std::function<void()>& placed) {
  const std::shared_ptr<Filling> filling = Enter(key, batch.rows);
  if (placed) placed();
  filling->builder->Append(batch);
  for (const std::shared_ptr<Filling>& full : Leave(filling)) Write(*full);
}

bool SegmentPool::HasSeen(int64_t key) {
  const std::lock_guard lock(mutex_);
  return seen_.contains(key);
}

std::shared_ptr<SegmentPool::Filling> SegmentPool::Enter(int64_t key, size_t rows) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Filling>& slot = open_[key];
  if (slot == nullptr) {
    slot = std::make_shared<Filling>(shape_, key, written_.size(), context_);
    written_.emplace_back();
    seen_.insert(key);
  }
  std::shared_ptr<Filling> filling = slot;
  ++filling->users;
  filling->rows += rows;
  filling->last_used = rows_seen_ += rows;
  if (filling->rows >= target_.rows) Retire(*filling);
  return filling;
}

std::vector<std::shared_ptr<SegmentPool::Filling>> SegmentPool::Leave(
    const std::shared_ptr<Filling>& filling) {
  std::vector<std::shared_ptr<Filling>> full;
  const std::lock_guard lock(mutex_);
  if (--filling->users == 0 && filling->retired) full.push_back(filling);
  if (filling->retired) return full;

  open_bytes_ -= std::exchange(filling->bytes, filling->builder->Bytes());
  open_bytes_ += filling->bytes;
  // When others hold the memory, small segments are better than none, but not tiny ones.
  const bool granted = reservation_.TryResize(open_bytes_) || open_bytes_ < target_.memory / 8;
  if (granted && open_bytes_ <= target_.memory) return full;

  // The largest, but rather one that input in the order of time has left behind.
  const auto urgency = [&](const Filling& each) {
    return each.bytes * (rows_seen_ - each.last_used > target_.rows ? 16 : 1);
  };
  std::shared_ptr<Filling> chosen = filling;
  for (const auto& [key, each] : open_) {
    if (urgency(*each) > urgency(*chosen)) chosen = each;
  }
  Retire(*chosen);
  if (chosen->users == 0) full.push_back(chosen);
  return full;
}

void SegmentPool::Retire(Filling& filling) {
  filling.retired = true;
  open_bytes_ -= filling.bytes;
  open_.erase(filling.key);
}

void SegmentPool::Write(Filling& filling) {
  // A bucket takes a file whole, and a read of it takes neighbouring columns together.
  const auto order = target_.files.store().is_remote() ? SegmentBuilder::ColumnOrder::kAsInShape
                                                       : SegmentBuilder::ColumnOrder::kAsFinished;
  LiveSegment live = target_.files.Write([&](NewFile& file) {
    return std::move(*std::exchange(filling.builder, nullptr)).Finish(file, order, context_);
  });
  const std::lock_guard lock(mutex_);
  written_[filling.number] = std::move(live);
}

std::vector<LiveSegment> SegmentPool::Finish() {
  std::vector<std::shared_ptr<Filling>> rest;
  for (auto& [key, filling] : open_) rest.push_back(std::move(filling));
  context_.ForEach(rest.size(), [&](size_t i) { Write(*rest[i]); });
  reservation_.TryResize(0);
  target_.files.Sync(written_);
  return std::move(written_);
}

}  // namespace quern::internal
