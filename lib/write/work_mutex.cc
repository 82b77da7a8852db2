#include "write/work_mutex.h"

#include "base/error.h"

namespace quern::internal {

WorkMutex::Lock::Lock(WorkMutex& mutex, const Context& context) : held_(mutex) {
  if (held_.owner_ == std::this_thread::get_id()) {
    Fail(
        ErrorCode::kInvalid,
        "this would wait for the statement that called it; a callback may not change the database");
  }
  while (!held_.mutex_.try_lock_for(std::chrono::milliseconds(5))) context.CheckCancelled();
  held_.owner_ = std::this_thread::get_id();
}

WorkMutex::Lock::~Lock() {
  held_.owner_ = std::thread::id();
  held_.mutex_.unlock();
}

}  // namespace quern::internal
