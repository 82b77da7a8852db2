#include "base/slab_allocator.h"

#include "base/integer.h"
#include "base/os.h"

namespace quern::internal {
namespace {

constexpr size_t kSlabBytes = size_t{2} << 20;
// A block of packed codes is a whole number of these.
constexpr size_t kUnitBytes = size_t{8} << 10;

bool SuitsSlabs(size_t bytes) { return bytes >= 2 * kUnitBytes && bytes <= kSlabBytes / 2; }

char* MapSlab() {
  char* slab = os::MapAligned(kSlabBytes);
  os::Advise(slab, kSlabBytes, os::MemoryAdvice::kUseHugePages);
  return slab;
}

}  // namespace

SlabAllocator::SlabAllocator(size_t spare_bytes) : most_spares_(spare_bytes / kSlabBytes) {
  static_assert(kSlabUnits * kUnitBytes == kSlabBytes);
}

size_t SlabAllocator::FirstRun(const Units& units, size_t count) {
  Units starts = units;
  for (size_t length = 1; length < count; length += std::min(length, count - length)) {
    starts &= starts >> std::min(length, count - length);
  }
  size_t first = starts.any() ? 0 : kSlabUnits;
  while (first < kSlabUnits && !starts[first]) ++first;
  return first;
}

void SlabAllocator::Unmap::operator()(char* slab) const { os::Unmap(slab, kSlabBytes); }

size_t SlabAllocator::Footprint(size_t bytes) {
  return SuitsSlabs(bytes) ? CeilDiv(bytes, kUnitBytes) * kUnitBytes : bytes;
}

std::shared_ptr<void> SlabAllocator::AllocateOnHeap(size_t bytes) {
  return std::make_shared_for_overwrite<Int128[]>(CeilDiv(bytes, sizeof(Int128)));
}

std::shared_ptr<void> SlabAllocator::Allocate(size_t bytes) {
  if (!SuitsSlabs(bytes)) return AllocateOnHeap(bytes);
  const size_t count = CeilDiv(bytes, kUnitBytes);
  const auto [slab, first] = TakeUnits(count);
  return {slab->memory.get() + first * kUnitBytes,
          [this, slab = slab, units = UnitsAt(first, count)](void*) { Free(slab, units); }};
}

std::pair<SlabAllocator::SlabList::iterator, size_t> SlabAllocator::TakeUnits(size_t count) {
  constexpr int kSlabsTried = 16;
  const MutexLock lock(mutex_);
  auto slab = slabs_.begin();
  size_t first = kSlabUnits;
  for (int tried = 0; tried < kSlabsTried && slab != slabs_.end(); ++tried, ++slab) {
    first = FirstRun(slab->free_units, count);
    if (first < kSlabUnits) break;
  }
  if (first == kSlabUnits) {
    if (spares_.empty()) spares_.push_front({std::unique_ptr<char, Unmap>(MapSlab())});
    slab = spares_.begin();
    slabs_.splice(slabs_.begin(), spares_, slab);
    first = 0;
  }
  slab->free_units &= ~UnitsAt(first, count);
  if (slab->free_units.none()) slabs_.splice(slabs_.end(), slabs_, slab);
  return {slab, first};
}

void SlabAllocator::Trim(size_t tolerated_bytes) {
  const MutexLock lock(mutex_);
  spares_.clear();
  // Releasing a page that is larger than a unit would also discard the neighbouring unit.
  if (os::PageBytes() > kUnitBytes) return;
  size_t free_bytes = 0;
  for (const Slab& slab : slabs_) free_bytes += slab.free_units.count() * kUnitBytes;
  if (free_bytes <= tolerated_bytes) return;
  for (const Slab& slab : slabs_) {
    for (size_t first = 0, end = 0; first < kSlabUnits; first = ++end) {
      while (end < kSlabUnits && slab.free_units[end]) ++end;
      if (end == first) continue;
      os::Advise(slab.memory.get() + first * kUnitBytes, (end - first) * kUnitBytes,
                 os::MemoryAdvice::kDiscardNow);
    }
  }
}

void SlabAllocator::Free(SlabList::iterator slab, const Units& units) {
  const MutexLock lock(mutex_);
  slab->free_units |= units;
  if (!slab->free_units.all()) {
    slabs_.splice(slabs_.begin(), slabs_, slab);
  } else if (spares_.size() < most_spares_) {
    os::Advise(slab->memory.get(), kSlabBytes, os::MemoryAdvice::kDiscardIfNeeded);
    spares_.splice(spares_.begin(), slabs_, slab);
  } else {
    slabs_.erase(slab);
  }
}

}  // namespace quern::internal
