#include "watch.h"

namespace quern::server {

Watch::Working::Working(Watch& watch, Connection& connection) : watch_(watch) {
  const std::lock_guard lock(watch.mutex_);
  // The library keeps a cancellation until the connection's next use, and would meanwhile fail the
  // connection's open cursors. This use changes nothing else.
  if (watch.is_cancelled_) connection.OnProgress(nullptr);
  watch.working_ = &connection;
  watch.timeout_at_ = kNever;
  watch.is_cancelled_ = false;
}

Watch::Working::~Working() {
  const std::lock_guard lock(watch_.mutex_);
  watch_.working_ = nullptr;
}

Watch::Waiting::Waiting(Watch& watch) : watch_(watch) {
  watch.stall_deadline_ = Clock::now() + watch.stall_timeout_;
}

void Watch::StartTimeout(Clock::duration timeout) {
  const std::lock_guard lock(mutex_);
  timeout_at_ = timeout.count() > 0 ? Clock::now() + timeout : kNever;
}

void Watch::Cancel() {
  const std::lock_guard lock(mutex_);
  if (working_ == nullptr) return;
  is_cancelled_ = true;
  working_->Cancel();
}

void Watch::Tick(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (working_ == nullptr) return;
  is_cancelled_ |= now >= timeout_at_;
  if (is_cancelled_) working_->Cancel();
}

}  // namespace quern::server
