#include "segment/block_cache.h"

#include <algorithm>

namespace quern::internal {
namespace {

// The part of the budget that is left free for memory that is not counted: what a query holds only
// for a moment, and what the allocator keeps.
size_t MarginOf(const MemoryBudget& budget) { return budget.limit() / 8; }

}  // namespace

BlockCache::BlockCache(size_t capacity, MemoryBudget& budget, size_t threads)
    : threads_(threads),
      budget_(budget),
      own_budget_(capacity, &budget),
      slabs_(/*spare_bytes=*/std::min<size_t>(capacity / 32, 8 << 20)) {
  constexpr size_t kSpareBuffersForEachThread = 12;
  spare_buffers_.reserve(kSpareBuffersForEachThread * threads);
  const auto evict = [this](size_t bytes) { return Evict(bytes); };
  budget.set_reclaimer(evict, MarginOf(budget));
  own_budget_.set_reclaimer(evict);
}

std::shared_ptr<const void> BlockCache::Get(Slot& slot, absl::FunctionRef<Loaded()> load) {
  const MutexLock slot_lock(slot.mutex_);
  slot.last_use_ = misses_.load(std::memory_order_relaxed);
  if (slot.value_ != nullptr) {
    slot.used_again_ = true;
    return slot.value_;
  }
  Loaded loaded = load();
  std::list<Slot*> entry = {&slot};
  slot.spent_ = 0;
  if (own_budget_.TryTake(loaded.bytes)) {
    slot.value_ = loaded.value;
    slot.used_again_ = false;
    const MutexLock lock(mutex_);
    slot.bytes_ = loaded.bytes;
    slot.place_ = entry.begin();
    clock_.splice(clock_.end(), entry);
  }
  return std::move(loaded.value);
}

std::shared_ptr<const void> BlockCache::Find(Slot& slot) {
  const MutexLock slot_lock(slot.mutex_);
  if (slot.value_ == nullptr) return nullptr;
  slot.used_again_ = true;
  slot.last_use_ = misses_.load(std::memory_order_relaxed);
  return slot.value_;
}

bool BlockCache::Holds(Slot& slot) {
  const MutexLock slot_lock(slot.mutex_);
  return slot.value_ != nullptr;
}

void BlockCache::Forget(Slot& slot) {
  const MutexLock lock(mutex_);
  slot.mutex_.AssertHeld();  // In effect: only eviction can still reach the slot, under `mutex_`.
  if (slot.bytes_ > 0) Drop(slot);
}

bool BlockCache::ShouldAdmit(Slot& slot, size_t cost, size_t bytes) {
  // Keeping a value costs about as much time as reading it two and a half times.
  const size_t price = bytes * 5 / 2;
  const uint64_t now = misses_.fetch_add(1, std::memory_order_relaxed) + 1;
  const MutexLock slot_lock(slot.mutex_);
  if (slot.value_ != nullptr) return true;
  // To make room, only values may be evicted that went unused while the second half of this price
  // was being paid.
  if (slot.spent_ <= price / 2) slot.last_use_ = now;
  slot.spent_ += cost;
  if (slot.spent_ < price) return false;
  if (MakeRoom(bytes, slot.last_use_)) return true;
  // The cached values are in use too. Try again after another quarter of the price.
  slot.spent_ = price * 3 / 4;
  slot.last_use_ = now;
  return false;
}

bool BlockCache::MakeRoom(size_t bytes, uint64_t time) {
  if (bytes > largest_value()) return false;
  constexpr int kMostPassedOver = 8;
  const MutexLock lock(mutex_);
  for (int passed = 0; FreeBytes() < bytes && !clock_.empty() && passed < kMostPassedOver;) {
    Slot& slot = *clock_.front();
    // TryLock avoids a deadlock, since Get takes the two locks in the other order.
    if (slot.mutex_.TryLock()) {
      const MutexLock slot_lock(slot.mutex_, std::adopt_lock);
      if (slot.last_use_ < time) {
        Drop(slot);
        continue;
      }
    }
    clock_.splice(clock_.end(), clock_, clock_.begin());
    ++passed;
  }
  return FreeBytes() >= bytes;
}

size_t BlockCache::FreeBytes() const {
  const auto left = [](size_t limit, size_t used) { return limit - std::min(limit, used); };
  return std::min(left(own_budget_.limit(), own_budget_.used()),
                  left(budget_.limit() - MarginOf(budget_), budget_.used()));
}

std::shared_ptr<char> BlockCache::BorrowBuffer(size_t bytes) {
  // Enough for any block. Only the pages that are written to take memory.
  constexpr size_t kPooledBytes = 520 << 10;
  constexpr size_t kFewestPooledBytes = 16 << 10;
  if (bytes < kFewestPooledBytes || bytes > kPooledBytes) {
    return std::static_pointer_cast<char>(SlabAllocator::AllocateOnHeap(bytes));
  }
  std::unique_ptr<char[]> buffer;
  if (const MutexLock lock(buffers_mutex_); !spare_buffers_.empty()) {
    buffer = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
  }
  constexpr size_t kLineBytes = 64;
  if (buffer == nullptr) buffer = std::make_unique_for_overwrite<char[]>(kPooledBytes + kLineBytes);
  char* const start = buffer.get() + -reinterpret_cast<uintptr_t>(buffer.get()) % kLineBytes;
  return {start, [this, memory = buffer.release()](char*) {
            std::unique_ptr<char[]> returned(memory);
            const MutexLock lock(buffers_mutex_);
            if (spare_buffers_.size() < spare_buffers_.capacity()) {
              spare_buffers_.push_back(std::move(returned));
            }
          }};
}

bool BlockCache::is_roomy() const {
  return own_budget_.used() < own_budget_.limit() / 2 && budget_.used() < budget_.limit() / 2;
}

bool BlockCache::Evict(size_t bytes) {
  const MutexLock lock(mutex_);
  size_t freed = 0;
  for (size_t visits = 2 * clock_.size(); visits > 0 && freed < bytes && !clock_.empty();
       --visits) {
    Slot& slot = *clock_.front();
    if (slot.mutex_.TryLock()) {
      const MutexLock slot_lock(slot.mutex_, std::adopt_lock);
      if (!std::exchange(slot.used_again_, false)) {
        freed += slot.bytes_;
        Drop(slot);
        continue;
      }
    }
    clock_.splice(clock_.end(), clock_, clock_.begin());
  }
  return freed > 0;
}

void BlockCache::Drop(Slot& slot) {
  clock_.erase(slot.place_);
  slot.value_ = nullptr;
  own_budget_.Release(std::exchange(slot.bytes_, 0));
}

}  // namespace quern::internal
