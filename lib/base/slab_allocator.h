// Memory for cached blocks and large scratch arrays, cut from slabs that the kernel can back with
// huge pages. A selective query touches a few cache lines in each of many blocks, and would
// otherwise mostly miss the TLB; and faulting in small pages takes longer than filling them.
#pragma once

#include <bitset>
#include <cstdint>
#include <list>
#include <memory>

#include "base/mutex.h"

namespace quern::internal {

// Thread-safe. It outlives what it allocates.
class SlabAllocator {
 public:
  // Keeps up to `spare_bytes` of empty slabs for reuse. The kernel may reclaim their pages.
  explicit SlabAllocator(size_t spare_bytes);

  // Uninitialized, and aligned to 16 bytes or more.
  std::shared_ptr<void> Allocate(size_t bytes);
  // Like Allocate, but from the heap, for memory that will not be kept long.
  static std::shared_ptr<void> AllocateOnHeap(size_t bytes);

  // What an allocation of `bytes` really takes.
  static size_t Footprint(size_t bytes);

  // Returns the empty slabs to the system. The free parts of other slabs are returned too, if they
  // add up to more than `tolerated_bytes`.
  void Trim(size_t tolerated_bytes);

 private:
  struct Unmap {
    void operator()(char* slab) const;
  };
  static constexpr size_t kSlabUnits = 256;
  using Units = std::bitset<kSlabUnits>;
  struct Slab {
    std::unique_ptr<char, Unmap> memory;
    Units free_units = ~Units();
  };
  using SlabList = std::list<Slab>;

  // Where the first run of `count` units starts; kSlabUnits if there is none.
  static size_t FirstRun(const Units& units, size_t count);
  static Units UnitsAt(size_t first, size_t count) {
    return ~Units() >> (kSlabUnits - count) << first;
  }
  // Marks `count` adjacent units as used. Returns their slab and the number of the first.
  std::pair<SlabList::iterator, size_t> TakeUnits(size_t count);
  void Free(SlabList::iterator slab, const Units& units);

  const size_t most_spares_;
  Mutex mutex_;
  SlabList slabs_ ABSL_GUARDED_BY(mutex_);  // Slabs with free units come first.
  SlabList spares_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
