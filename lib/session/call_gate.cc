#include "session/call_gate.h"

#include "base/error.h"

namespace quern::internal {

CallGate::Call::Call(CallGate& gate) : gate_(gate) {
  if (gate.IsInherited()) {
    Fail(ErrorCode::kInvalid,
         "the database was opened before this process was forked; open it again in the child");
  }
  if ((gate.calls_++ & kClosed) == 0) return;
  gate.Leave();
  gate.CheckOpen();
}

void CallGate::CheckOpen() const {
  if ((calls_.load(std::memory_order_relaxed) & kClosed) != 0) {
    Fail(kDatabaseClosed, "the database is closed");
  }
}

bool CallGate::Close() {
  if ((calls_.fetch_or(kClosed) & kClosed) != 0) return false;
  for (uint32_t calls = calls_; calls != kClosed; calls = calls_) calls_.wait(calls);
  const MutexLock lock(mutex_);
  while (!holders_.empty()) holders_.extract(holders_.begin()).value()->Drop();
  return true;
}

void CallGate::Leave() {
  if (--calls_ == kClosed) calls_.notify_all();
}

void CallGate::Add(Holder* holder) {
  const MutexLock lock(mutex_);
  holders_.insert(holder);
}

void CallGate::Remove(Holder* holder) noexcept {
  if (IsInherited()) return;
  const MutexLock lock(mutex_);
  holders_.erase(holder);
  holder->Drop();
}

}  // namespace quern::internal
