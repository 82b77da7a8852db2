#include "segment/block_cache.h"

namespace quern::internal {

BlockCache::BlockCache(size_t capacity, MemoryBudget& budget, size_t threads)
    : most_trial_bytes_(kTrialBytes * threads),
      budget_(budget),
      own_budget_(capacity, &budget),
      slabs_(/*spare_bytes=*/0) {
  const auto evict = [this](size_t bytes) { return Evict(bytes); };
  // The margin is for what is not counted: what a query holds only for a moment, and what the
  // allocator keeps.
  budget.set_reclaimer(evict, /*margin=*/budget.limit() / 8);
  own_budget_.set_reclaimer(evict);
}

std::shared_ptr<const void> BlockCache::Get(Slot& slot, absl::FunctionRef<Loaded()> load) {
  const std::lock_guard slot_lock(slot.mutex_);
  if (slot.value_ != nullptr) {
    slot.used_again_ = true;
    return slot.value_;
  }
  Loaded loaded = load();
  std::list<Slot*> entry = {&slot};
  if (own_budget_.TryTake(loaded.bytes)) {
    slot.value_ = loaded.value;
    slot.used_again_ = false;
    const std::lock_guard lock(mutex_);
    slot.bytes_ = loaded.bytes;
    slot.place_ = entry.begin();
    slot.on_trial_ = loaded.on_trial;
    if (loaded.on_trial) {
      trial_bytes_ += loaded.bytes;
      if (trial_bytes_ > most_trial_bytes_) EndTrials(trial_bytes_ - most_trial_bytes_);
    }
    std::list<Slot*>& queue = loaded.on_trial ? trials_ : clock_;
    queue.splice(queue.end(), entry);
  }
  return std::move(loaded.value);
}

std::shared_ptr<const void> BlockCache::Peek(Slot& slot) {
  const std::lock_guard slot_lock(slot.mutex_);
  slot.used_again_ = true;
  return slot.value_;
}

bool BlockCache::Holds(Slot& slot) {
  const std::lock_guard slot_lock(slot.mutex_);
  return slot.value_ != nullptr;
}

void BlockCache::Forget(Slot& slot) {
  const std::lock_guard lock(mutex_);
  if (slot.bytes_ > 0) Drop(slot);
}

bool BlockCache::is_roomy() const {
  return own_budget_.used() < own_budget_.limit() / 2 && budget_.used() < budget_.limit() / 2;
}

bool BlockCache::Evict(size_t bytes) {
  const std::lock_guard lock(mutex_);
  size_t freed = EndTrials(bytes);
  for (size_t visits = 2 * clock_.size(); visits > 0 && freed < bytes && !clock_.empty();
       --visits) {
    Slot& slot = *clock_.front();
    // Only tried, because Get takes the two locks in the other order.
    const std::unique_lock slot_lock(slot.mutex_, std::try_to_lock);
    if (!slot_lock || std::exchange(slot.used_again_, false)) {
      clock_.splice(clock_.end(), clock_, clock_.begin());
    } else {
      freed += slot.bytes_;
      Drop(slot);
    }
  }
  return freed > 0;
}

size_t BlockCache::EndTrials(size_t bytes) {
  size_t freed = 0;
  for (auto next = trials_.begin(); next != trials_.end() && freed < bytes;) {
    Slot& slot = **next++;
    if (const std::unique_lock slot_lock(slot.mutex_, std::try_to_lock); slot_lock) {
      freed += slot.bytes_;
      Drop(slot);
    }
  }
  return freed;
}

void BlockCache::Drop(Slot& slot) {
  (slot.on_trial_ ? trials_ : clock_).erase(slot.place_);
  if (slot.on_trial_) trial_bytes_ -= slot.bytes_;
  slot.value_ = nullptr;
  own_budget_.Release(std::exchange(slot.bytes_, 0));
}

}  // namespace quern::internal
