#include "base/memory_budget.h"

#include <algorithm>

#include "base/error.h"

namespace quern::internal {

bool MemoryBudget::TryTake(size_t bytes) {
  if (bytes > limit_) return false;
  size_t used = used_.load();
  while (true) {
    if (bytes <= limit_ - used) {
      if (used_.compare_exchange_weak(used, used + bytes)) break;
    } else if (reclaim_ && reclaim_(bytes - (limit_ - used))) {
      used = used_.load();
    } else {
      return false;
    }
  }
  const size_t left = limit_ - (used + bytes);
  if (left < margin_) reclaim_(margin_ - left);
  if (trim_ && released_ > left - std::min(left, margin_) + limit_ / 32) {
    released_ = 0;
    trim_();
  }
  if (parent_ == nullptr || parent_->TryTake(bytes)) return true;
  used_ -= bytes;
  return false;
}

void MemoryBudget::Release(size_t bytes) {
  used_ -= bytes;
  if (trim_) released_ += bytes;
  if (parent_ != nullptr) parent_->Release(bytes);
}

bool Reservation::TryResize(size_t bytes) {
  if (budget_ != nullptr) {
    if (bytes > bytes_ && !budget_->TryTake(bytes - bytes_)) return false;
    if (bytes < bytes_) budget_->Release(bytes_ - bytes);
  }
  bytes_ = bytes;
  return true;
}

void Reservation::Resize(size_t bytes, std::string_view purpose) {
  if (TryResize(bytes)) return;
  Fail(ErrorCode::kLimit, purpose, " needs more memory than is left of the memory_limit of ",
       budget_->limit() / 1'000'000, " MB; raise the limit, or ask for less at once");
}

}  // namespace quern::internal
