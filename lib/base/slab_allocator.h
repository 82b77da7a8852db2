// Memory for cached blocks and large scratch arrays, cut from slabs that the kernel can back with
// huge pages. A selective query touches a few cache lines in each of many blocks, and would
// otherwise mostly miss the TLB; and faulting in small pages takes longer than filling them.
#pragma once

#include <bitset>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>

namespace quern::internal {

// Thread-safe. It outlives what it allocates.
class SlabAllocator {
 public:
  // Keeps empty slabs up to this size for the next use, unless the kernel has need of them.
  explicit SlabAllocator(size_t spare_bytes);

  // Uninitialized, and aligned to 16 bytes or more.
  std::shared_ptr<void> Allocate(size_t bytes);
  // The same outside of any slab, for what will not be kept long.
  static std::shared_ptr<void> AllocateOnHeap(size_t bytes);

  // What an allocation of `bytes` really takes.
  static size_t Footprint(size_t bytes);

  // Gives spare slabs back to the system, and free parts of others if they come to more than this.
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
  void Free(SlabList::iterator slab, const Units& units);

  const size_t most_spares_;
  std::mutex mutex_;
  SlabList slabs_;  // Those with room come first.
  SlabList spares_;
};

}  // namespace quern::internal
