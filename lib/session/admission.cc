#include "session/admission.h"

#include <algorithm>
#include <thread>

namespace quern::internal {

Admission::Ticket::Ticket(Admission& admission, MemoryBudget& budget)
    : admission_(admission), memory_(budget.limit(), &budget) {
  const MutexLock lock(admission.mutex_);
  had_company_ = !admission.tickets_.empty();
  for (Ticket* other : admission.tickets_) other->had_company_ = true;
  admission.tickets_.push_back(this);
}

Admission::Ticket::~Ticket() {
  const MutexLock lock(admission_.mutex_);
  std::erase(admission_.tickets_, this);
  if (admission_.retrying_ == this) admission_.retrying_ = nullptr;
}

bool Admission::Ticket::AwaitTurn(const Context& context) {
  constexpr int kMostRetries = 3;
  if (const MutexLock lock(admission_.mutex_); !had_company_ || retries_++ == kMostRetries) {
    return false;
  }
  // Cancel may come from a signal handler, which cannot wake a condition variable.
  while (!TryTakeTurn()) {
    context.CheckCancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

bool Admission::Ticket::TryTakeTurn() {
  const MutexLock lock(admission_.mutex_);
  if (admission_.retrying_ == nullptr) admission_.retrying_ = this;
  if (admission_.retrying_ != this) return false;
  return std::ranges::none_of(admission_.tickets_, [&](const Ticket* other) {
    return other != this && other->memory_.used() > memory_.limit() / 32;
  });
}

}  // namespace quern::internal
