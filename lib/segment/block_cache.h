// Parts of segments, kept within the memory budget in the form that kernels run on.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <list>
#include <memory>
#include <vector>

#include "base/memory_budget.h"
#include "base/mutex.h"
#include "base/slab_allocator.h"

namespace quern::internal {

// Thread-safe. It outlives the segments that use it, and every batch read from them.
//
// There is no table to look in: a segment has a slot for each of its parts, so a hit touches only
// that slot. When others need the memory, eviction is by the CLOCK algorithm.
//
// Faulting in fresh memory takes longer than reading a file's pages into a reused buffer. So a
// large part is admitted only once rereading it has cost about as much as caching it would. A scan
// that is not repeated therefore takes no memory.
class BlockCache {
 public:
  class Slot {
    friend BlockCache;

    Mutex mutex_;
    std::shared_ptr<const void> value_ ABSL_GUARDED_BY(mutex_);
    bool used_again_ ABSL_GUARDED_BY(mutex_) = false;
    // A logical time, counted in misses of the whole cache. In an empty slot, it is when `spent_`
    // passed half of the price of admission.
    uint64_t last_use_ ABSL_GUARDED_BY(mutex_) = 0;
    size_t spent_ ABSL_GUARDED_BY(mutex_) =
        0;  // Bytes spent on reading the value without caching it.
    // These two are guarded by the cache's mutex.
    size_t bytes_ = 0;
    std::list<Slot*>::iterator place_;
  };

  struct Loaded {
    std::shared_ptr<const void> value;
    size_t bytes;  // More than 0.
  };

  // Holds at most `capacity` bytes, and gives way when others need `budget`.
  BlockCache(size_t capacity, MemoryBudget& budget, size_t threads = 1);

  // What the slot holds, after `load` if it is empty. Others who want it meanwhile wait. A value
  // that there is no room for is returned without being kept.
  std::shared_ptr<const void> Get(Slot& slot, absl::FunctionRef<Loaded()> load);
  // Null if the slot is empty.
  std::shared_ptr<const void> Find(Slot& slot);
  // Unlike Find, this does not count as a use of the value.
  static bool Holds(Slot& slot);
  // Must be called before a slot is destroyed.
  void Forget(Slot& slot);

  // The admission policy. Records a miss that is about to cost as much as reading `cost` bytes, and
  // returns whether the value, of size `bytes`, should be cached instead. Admitting it evicts only
  // values that have been unused for longer. So a scan that is larger than the cache keeps a part
  // of itself, and evicts nothing hot.
  bool ShouldAdmit(Slot& slot, size_t cost, size_t bytes);

  // A buffer for reading what is not cached. Buffers return to a small pool, which avoids page
  // faults.
  std::shared_ptr<char> BorrowBuffer(size_t bytes);

  size_t bytes() const { return own_budget_.used(); }
  // The most that one value should take, given that each thread may hold several.
  size_t largest_value() const { return own_budget_.limit() / 4 / threads_; }
  // Whether half of the cache is free, so that an optional index would not evict data.
  bool is_roomy() const;

  SlabAllocator& slabs() { return slabs_; }

 private:
  // Evicts values whose last use was before `time`. Returns whether `bytes` are free then.
  bool MakeRoom(size_t bytes, uint64_t time);
  size_t FreeBytes() const;
  // Returns whether it freed anything.
  bool Evict(size_t bytes);
  // Empties a slot that is full.
  void Drop(Slot& slot) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_, slot.mutex_);

  const size_t threads_;
  MemoryBudget& budget_;
  MemoryBudget own_budget_;
  SlabAllocator slabs_;
  std::atomic<uint64_t> misses_ = 0;
  Mutex mutex_;
  std::list<Slot*> clock_ ABSL_GUARDED_BY(mutex_);  // The hand is at the front.
  Mutex buffers_mutex_;
  std::vector<std::unique_ptr<char[]>> spare_buffers_ ABSL_GUARDED_BY(buffers_mutex_);
};

}  // namespace quern::internal
