// Prefetching for loops over a block's codes. Only for kernel_set.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::internal::simd {

// For a loop that goes through memory 64 codes at a time. The processor's own prefetcher stops at
// the end of each page, and in a virtual machine even huge pages may be made of small ones.
template <typename T>
static void FetchAhead(const T* codes) {
  constexpr size_t kBytesAhead = 2048;
  constexpr size_t kLineBytes = 64;
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(codes) + kBytesAhead;
#pragma GCC unroll 8
  for (size_t at = 0; at < 64 * sizeof(T); at += kLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + at));
  }
}

}  // namespace quern::internal::simd
