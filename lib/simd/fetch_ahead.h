// Prefetching for loops over a block's codes. Only for kernel_set.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::internal::simd {

// For a loop that goes through memory `bytes` at a time. The processor's own prefetcher stops at
// the end of each page, and in a virtual machine even huge pages may be made of small ones.
[[gnu::always_inline]] static inline void FetchAhead(const void* data, size_t bytes) {
  constexpr size_t kBytesAhead = 2048;
  constexpr size_t kLineBytes = 64;
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(data) + kBytesAhead;
#pragma GCC unroll 16
  for (size_t at = 0; at < bytes; at += kLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + at));
  }
}

}  // namespace quern::internal::simd
