// Decoded pieces of segments, kept within the memory budget.
#pragma once

#include "base/memory_budget.h"

namespace quern::internal {

// Thread-safe. It outlives the segments that use it, and every batch read from them.
class BlockCache {
 public:
  // Holds at most `capacity` bytes, and gives way when others need `budget`.
  BlockCache(size_t capacity, MemoryBudget& budget);
};

}  // namespace quern::internal
