#include "base/huge_pages.h"

#include <cstdint>

#include "base/os.h"

namespace quern::internal {

void AdviseHugePages(void* memory, size_t bytes) {
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  if (bytes < 2 * kHugePageBytes) return;
  const size_t before = -reinterpret_cast<uintptr_t>(memory) % kHugePageBytes;
  os::Advise(static_cast<char*>(memory) + before,
             (bytes - before) / kHugePageBytes * kHugePageBytes, os::MemoryAdvice::kUseHugePages);
}

}  // namespace quern::internal
