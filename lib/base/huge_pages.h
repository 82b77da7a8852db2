// Large arrays on huge pages. Faulting in small pages takes longer than filling them, and random
// access to them mostly misses the TLB.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace quern::internal {

// Asks the kernel to back the memory, which is not yet touched, with huge pages. It does nothing
// for less than a few megabytes.
void AdviseHugePages(void* memory, size_t bytes);

template <typename T>
struct HugePageAllocator : std::allocator<T> {
  HugePageAllocator() = default;
  template <typename Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    T* memory = std::allocator<T>::allocate(count);
    AdviseHugePages(memory, count * sizeof(T));
    return memory;
  }
};

template <typename T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace quern::internal
