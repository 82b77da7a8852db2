#include "segment/block_cache.h"

#include <malloc.h>

namespace quern::internal {

BlockCache::BlockCache(size_t capacity, MemoryBudget& budget)
    : budget_(budget), own_budget_(capacity, &budget) {
  const auto evict = [this](size_t bytes) { return Evict(bytes); };
  budget.set_reclaimer(evict);
  own_budget_.set_reclaimer(evict);
  budget.set_trimmer([this] {
    slabs_.Trim(budget_.limit() / 32);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
  });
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
    clock_.splice(clock_.end(), entry);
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
  size_t freed = 0;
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

void BlockCache::Drop(Slot& slot) {
  clock_.erase(slot.place_);
  slot.value_ = nullptr;
  own_budget_.Release(std::exchange(slot.bytes_, 0));
}

}  // namespace quern::internal
