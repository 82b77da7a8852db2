// Decoded pieces of segments, kept within the memory budget.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include "base/memory_budget.h"
#include "base/slab_allocator.h"

namespace quern::internal {

// Thread-safe. It outlives the segments that use it, and every batch read from them.
//
// There is no table to look in: a segment has a slot for each of its pieces, so a hit touches only
// that slot. Eviction is by the CLOCK algorithm.
//
// A value may be only on trial: it then stays until a few megabytes of others have come on trial,
// however much it is used meanwhile. So a scan that is not repeated pushes nothing else out, and
// goes round in the same memory rather than waiting for the kernel to clear fresh pages.
class BlockCache {
 public:
  class Slot {
    friend BlockCache;

    std::mutex mutex_;
    std::shared_ptr<const void> value_;
    bool used_again_ = false;
    // The rest belongs to the cache's mutex.
    bool on_trial_ = false;
    size_t bytes_ = 0;
    std::list<Slot*>::iterator place_;
  };

  struct Loaded {
    std::shared_ptr<const void> value;
    size_t bytes;  // More than 0.
    bool on_trial = false;
  };

  // Enough for the blocks that one thread's scan is working on.
  static constexpr size_t kTrialBytes = size_t{2} << 20;

  // Holds at most `capacity` bytes, and gives way when others need `budget`.
  BlockCache(size_t capacity, MemoryBudget& budget, size_t threads = 1);

  // What the slot holds, after `load` if it is empty. Others who want it meanwhile wait. A value
  // that there is no room for is returned without being kept.
  std::shared_ptr<const void> Get(Slot& slot, absl::FunctionRef<Loaded()> load);
  // Null if it is empty.
  static std::shared_ptr<const void> Peek(Slot& slot);
  // Asking is not a use.
  static bool Holds(Slot& slot);
  // Before a slot is destroyed.
  void Forget(Slot& slot);

  size_t bytes() const { return own_budget_.used(); }
  // Whether half of the room is free, so that an optional index would not push data out.
  bool is_roomy() const;

  SlabAllocator& slabs() { return slabs_; }

 private:
  // Returns whether it freed anything.
  bool Evict(size_t bytes);
  // Of the oldest first. Returns the bytes freed.
  size_t EndTrials(size_t bytes);
  void Drop(Slot& slot);

  const size_t most_trial_bytes_;
  MemoryBudget& budget_;
  MemoryBudget own_budget_;
  SlabAllocator slabs_;
  std::mutex mutex_;
  std::list<Slot*> clock_;  // The hand is at the front.
  std::list<Slot*> trials_;
  size_t trial_bytes_ = 0;
};

}  // namespace quern::internal
