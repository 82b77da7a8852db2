// The threads of one open database.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "base/mutex.h"

namespace quern::internal {

// A caller always works on its own job, and idle pool threads join in. So a job never waits for a
// thread, jobs may nest, and a job of one lane costs no synchronization.
class WorkerPool {
 public:
  // `threads` includes the caller's. Pool threads are started when the first parallel job is
  // posted.
  explicit WorkerPool(size_t threads) : threads_(threads) {}
  ~WorkerPool();

  size_t threads() const { return threads_; }

  // For each lane below `lanes`, calls step(lane) until it returns false. A lane is one of a job's
  // parallel strands, and its number indexes per-thread state: it runs on one thread at a time, but
  // may change threads between steps. No step may wait for another lane to start. Between steps,
  // pool threads switch to the job with the highest priority, and among those the newest. The first
  // exception ends the job and is rethrown.
  void Run(size_t lanes, int priority, absl::FunctionRef<bool(size_t)> step);

  class BackgroundTask;

 private:
  struct Job;

  void Post(Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Works on the job, and waits, until all of its lanes have ended.
  void Complete(Job& job) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // The loop of a pool thread.
  void Serve();
  Job* MostUrgent() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Runs one free lane, with the mutex released. With `may_leave` it returns when a job is posted.
  void WorkOn(Job& job, bool may_leave) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const size_t threads_;
  Mutex mutex_;
  CondVar work_posted_;
  std::vector<Job*> jobs_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::thread> workers_;
  std::atomic<uint64_t> postings_ = 0;  // Lets a busy thread see new jobs without the lock.
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
};

// A job that pool threads work on while its owner does something else. An exception ends it, and
// is not passed on.
class WorkerPool::BackgroundTask {
 public:
  BackgroundTask(WorkerPool& pool, int priority, std::function<bool(size_t)> step);
  // Waits for the steps that are under way, and drops the rest.
  ~BackgroundTask();

  // Restarts the lanes that have ended, because there is new work for them.
  void Resume();

 private:
  WorkerPool& pool_;
  const std::function<bool(size_t)> step_;
  const std::unique_ptr<Job> job_;
};

}  // namespace quern::internal
