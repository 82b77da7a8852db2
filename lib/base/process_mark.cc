#include "base/process_mark.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace quern::internal {

ProcessMark::ProcessMark() : process_(getpid()) {
  void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw std::bad_alloc();
  is_original_ = new (page) bool(madvise(page, 1, MADV_WIPEONFORK) == 0);
}

ProcessMark::~ProcessMark() { munmap(is_original_, 1); }

bool ProcessMark::IsInherited() const { return !*is_original_ && getpid() != process_; }

}  // namespace quern::internal
