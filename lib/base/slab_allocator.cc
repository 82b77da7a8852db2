#include "base/slab_allocator.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <new>

#include "base/integer.h"

namespace quern::internal {
namespace {

constexpr size_t kSlabBytes = size_t{2} << 20;
constexpr size_t kUnitBytes = kSlabBytes / 64;

bool SuitsSlabs(size_t bytes) { return bytes >= kUnitBytes && bytes <= kSlabBytes / 2; }

// The first run of `count` set bits, or 0.
uint64_t FirstRun(uint64_t bits, size_t count) {
  uint64_t starts = bits;
  for (size_t i = 1; i < count; ++i) starts &= bits >> i;
  return starts == 0 ? 0 : ((uint64_t{1} << count) - 1) << std::countr_zero(starts);
}

char* MapSlab() {
  void* mapped =
      mmap(nullptr, 2 * kSlabBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t before = -reinterpret_cast<uintptr_t>(mapped) % kSlabBytes;
  char* slab = static_cast<char*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(slab + kSlabBytes, kSlabBytes - before);
#ifdef MADV_HUGEPAGE
  madvise(slab, kSlabBytes, MADV_HUGEPAGE);
#endif
  return slab;
}

}  // namespace

SlabAllocator::SlabAllocator(size_t spare_bytes) : most_spares_(spare_bytes / kSlabBytes) {}

void SlabAllocator::Unmap::operator()(char* slab) const { munmap(slab, kSlabBytes); }

size_t SlabAllocator::Footprint(size_t bytes) {
  return SuitsSlabs(bytes) ? CeilDiv(bytes, kUnitBytes) * kUnitBytes : bytes;
}

std::shared_ptr<void> SlabAllocator::AllocateOnHeap(size_t bytes) {
  return std::make_shared_for_overwrite<Int128[]>(CeilDiv(bytes, sizeof(Int128)));
}

std::shared_ptr<void> SlabAllocator::Allocate(size_t bytes) {
  if (!SuitsSlabs(bytes)) return AllocateOnHeap(bytes);
  constexpr int kSlabsTried = 16;
  const size_t count = CeilDiv(bytes, kUnitBytes);
  std::unique_lock lock(mutex_);
  auto slab = slabs_.begin();
  uint64_t units = 0;
  for (int tried = 0; tried < kSlabsTried && slab != slabs_.end(); ++tried, ++slab) {
    units = FirstRun(slab->free_units, count);
    if (units != 0) break;
  }
  if (units == 0) {
    if (spares_.empty()) spares_.push_front({std::unique_ptr<char, Unmap>(MapSlab())});
    slab = spares_.begin();
    slabs_.splice(slabs_.begin(), spares_, slab);
    units = FirstRun(slab->free_units, count);
  }
  slab->free_units &= ~units;
  if (slab->free_units == 0) slabs_.splice(slabs_.end(), slabs_, slab);
  lock.unlock();
  return {slab->memory.get() + std::countr_zero(units) * kUnitBytes,
          [this, slab, units](void*) { Free(slab, units); }};
}

void SlabAllocator::Trim(size_t tolerated_bytes) {
  const std::lock_guard lock(mutex_);
  spares_.clear();
  // A page that is larger than a unit would take a neighbour along.
  if (getpagesize() > static_cast<int>(kUnitBytes)) return;
  size_t free_bytes = 0;
  for (const Slab& slab : slabs_) free_bytes += std::popcount(slab.free_units) * kUnitBytes;
  if (free_bytes <= tolerated_bytes) return;
  for (const Slab& slab : slabs_) {
    for (uint64_t units = slab.free_units; units != 0;) {
      const int first = std::countr_zero(units);
      const int count = std::countr_one(units >> first);
      madvise(slab.memory.get() + first * kUnitBytes, count * kUnitBytes, MADV_DONTNEED);
      units &= units + (uint64_t{1} << first);
    }
  }
}

void SlabAllocator::Free(SlabList::iterator slab, uint64_t units) {
  const std::lock_guard lock(mutex_);
  slab->free_units |= units;
  if (~slab->free_units != 0) {
    slabs_.splice(slabs_.begin(), slabs_, slab);
  } else if (spares_.size() < most_spares_) {
    madvise(slab->memory.get(), kSlabBytes, MADV_FREE);
    spares_.splice(spares_.begin(), slabs_, slab);
  } else {
    slabs_.erase(slab);
  }
}

}  // namespace quern::internal
