#include "base/progress.h"

#include <algorithm>

namespace quern::internal {

void ProgressMeter::Advance(uint64_t rows) {
  const uint64_t read = read_ += rows;
  if (std::this_thread::get_id() != owner_ || std::chrono::steady_clock::now() < due_) return;
  report_(read, std::max(read, expected_.load()));
  due_ = std::chrono::steady_clock::now() + kPause;
}

}  // namespace quern::internal
