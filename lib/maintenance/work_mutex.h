// A mutex that is held for long work, such as a merge or a whole statement.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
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
  bool TryLock();  // Waits a few milliseconds at most.

  // Not a std::timed_mutex, whose timed lock GCC 12's ThreadSanitizer does not see.
  std::mutex mutex_;
  std::condition_variable released_;
  std::optional<std::thread::id> owner_;
};

}  // namespace quern::internal
