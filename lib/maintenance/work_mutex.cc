#include "maintenance/work_mutex.h"

#include "base/error.h"

namespace quern::internal {

bool WorkMutex::TryLock() {
  std::unique_lock lock(mutex_);
  if (owner_ == std::this_thread::get_id()) {
    Fail(
        ErrorCode::kInvalid,
        "this would wait for the statement that called it; a callback may not change the database");
  }
  if (!released_.wait_for(lock, std::chrono::milliseconds(5), [&] { return !owner_; }))
    return false;
  owner_ = std::this_thread::get_id();
  return true;
}

WorkMutex::Lock::Lock(WorkMutex& mutex, const Context& context) : held_(mutex) {
  while (!held_.TryLock()) context.CheckCancelled();
}

WorkMutex::Lock::~Lock() {
  const std::scoped_lock lock(held_.mutex_);
  held_.owner_.reset();
  held_.released_.notify_one();
}

}  // namespace quern::internal
