// Mutexes that clang's thread-safety analysis understands. Mark the data that a mutex protects with
// ABSL_GUARDED_BY, and a function that needs it held with ABSL_EXCLUSIVE_LOCKS_REQUIRED.
//
// These wrap the standard library's mutexes. absl::Mutex has the same annotations, but
// ThreadSanitizer cannot see into a prebuilt Abseil, and reports every access under it as a race.
#pragma once

#include <absl/base/thread_annotations.h>

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>

// Abseil has no macro for this attribute, which is the only one that lets a scope release a mutex.
#ifdef __clang__
#define QUERN_RELEASES(mutex) __attribute__((release_capability(mutex)))
#else
#define QUERN_RELEASES(mutex)
#endif

namespace quern::internal {

template <typename Standard>
class ABSL_LOCKABLE AnnotatedMutex {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  bool TryLock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  // Tells the analysis that the mutex is held where it cannot see so, as in a lambda. Nothing is
  // checked at run time.
  void AssertHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

 private:
  friend class CondVar;
  friend class ReaderLock;

  Standard mutex_;
};

using Mutex = AnnotatedMutex<std::mutex>;
using RecursiveMutex = AnnotatedMutex<std::recursive_mutex>;
using SharedMutex = AnnotatedMutex<std::shared_mutex>;

// Holds a mutex of any kind exclusively, until the end of the scope.
template <typename Standard>
class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(AnnotatedMutex<Standard>& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : mutex_(mutex) {
    mutex.Lock();
  }
  // Takes over a mutex that TryLock has locked.
  MutexLock(AnnotatedMutex<Standard>& mutex, std::adopt_lock_t) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex)
      : mutex_(mutex) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  AnnotatedMutex<Standard>& mutex_;
};

// Holds a SharedMutex together with other readers, until the end of the scope.
class ABSL_SCOPED_LOCKABLE ReaderLock {
 public:
  explicit ReaderLock(SharedMutex& mutex) ABSL_SHARED_LOCK_FUNCTION(mutex) : lock_(mutex.mutex_) {}
  ~ReaderLock() ABSL_UNLOCK_FUNCTION() {}

 private:
  const std::shared_lock<std::shared_mutex> lock_;
};

// Releases a held mutex, and locks it again at the end of the scope.
class ABSL_SCOPED_LOCKABLE MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) QUERN_RELEASES(mutex) : mutex_(mutex) { mutex.Unlock(); }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  // To the analysis, "unlock" on a destructor means to undo whatever the constructor did.
  ~MutexUnlock() ABSL_UNLOCK_FUNCTION() { mutex_.Lock(); }

 private:
  Mutex& mutex_;
};

// Waits may end for no reason, so call them in a loop that tests the condition. (There is no form
// that takes a predicate, since the analysis would not know that the lambda runs under the mutex.)
class CondVar {
 public:
  void Wait(Mutex& mutex) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    condition_.wait(lock);
    lock.release();
  }

  // Returns false if the deadline has passed.
  bool WaitUntil(Mutex& mutex, std::chrono::steady_clock::time_point deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    std::unique_lock lock(mutex.mutex_, std::adopt_lock);
    const std::cv_status status = condition_.wait_until(lock, deadline);
    lock.release();
    return status == std::cv_status::no_timeout;
  }

  bool WaitFor(Mutex& mutex, std::chrono::steady_clock::duration timeout)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex) {
    return WaitUntil(mutex, std::chrono::steady_clock::now() + timeout);
  }

  void NotifyOne() { condition_.notify_one(); }
  void NotifyAll() { condition_.notify_all(); }

 private:
  std::condition_variable condition_;
};

}  // namespace quern::internal
