#include "base/huge_pages.h"

#include <sys/mman.h>

#include <cstdint>

namespace quern::internal {

void AdviseHugePages(void* memory, size_t bytes) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  if (bytes < 2 * kHugePageBytes) return;
  const size_t before = -reinterpret_cast<uintptr_t>(memory) % kHugePageBytes;
  madvise(static_cast<char*>(memory) + before, (bytes - before) / kHugePageBytes * kHugePageBytes,
          MADV_HUGEPAGE);
}

}  // namespace quern::internal
