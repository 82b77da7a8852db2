// A mutex that is held for long work, such as a merge or a whole statement.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/context.h"

namespace quern::internal {

class WorkMutex {
 public:
  class Lock {
   public:
    // Throws kCancelled while it waits, and kInvalid if this thread holds it.
    Lock(WorkMutex& mutex, const Context& context);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();

   private:
    WorkMutex& held_;
  };

 private:
  std::timed_mutex mutex_;
  std::atomic<std::thread::id> owner_;
};

}  // namespace quern::internal
