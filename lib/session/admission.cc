#include "session/admission.h"

#include <algorithm>
#include <thread>

namespace quern::internal {

Admission::Ticket::Ticket(Admission& admission, MemoryBudget& budget)
    : admission_(admission),
      memory_(budget.limit(), &budget),
      turn_(admission.turn_, std::defer_lock) {
  const std::lock_guard lock(admission.mutex_);
  had_company_ = !admission.tickets_.empty();
  for (Ticket* other : admission.tickets_) other->had_company_ = true;
  admission.tickets_.push_back(this);
}

Admission::Ticket::~Ticket() {
  const std::lock_guard lock(admission_.mutex_);
  std::erase(admission_.tickets_, this);
}

bool Admission::Ticket::AwaitTurn(const Context& context) {
  constexpr int kMostRetries = 3;
  if (const std::lock_guard lock(admission_.mutex_); !had_company_ || retries_++ == kMostRetries) {
    return false;
  }
  // Cancel may come from a signal handler, which cannot wake a condition variable.
  while (!(turn_.owns_lock() || turn_.try_lock()) || OthersHoldMuch()) {
    context.CheckCancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

bool Admission::Ticket::OthersHoldMuch() const {
  const std::lock_guard lock(admission_.mutex_);
  return std::any_of(admission_.tickets_.begin(), admission_.tickets_.end(), [&](Ticket* other) {
    return other != this && other->memory_.used() > memory_.limit() / 32;
  });
}

}  // namespace quern::internal
