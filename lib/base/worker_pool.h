// The threads of one open database.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace quern::internal {

// A caller always works on its own job, and idle pool threads join in. So a job never waits for a
// thread, jobs may nest, and a job of one lane costs no synchronization.
class WorkerPool {
 public:
  // `threads` counts the caller. The others start when a job first has room for them.
  explicit WorkerPool(size_t threads) : threads_(threads) {}
  ~WorkerPool();

  size_t threads() const { return threads_; }

  // For each lane below `lanes`, calls step(lane) until it returns false. A lane is on one thread
  // at a time, but may move between steps; no step may wait for another lane to start. Between
  // steps, pool threads turn to the job of the highest priority, and of those the newest. The first
  // exception ends the job and is rethrown.
  void Run(size_t lanes, int priority, absl::FunctionRef<bool(size_t)> step);

  class Errand;

 private:
  struct Job;

  void Post(Job& job);
  void Complete(Job& job, std::unique_lock<std::mutex>& lock);
  void Serve();
  Job* MostUrgent() const;
  void WorkOn(Job& job, bool may_leave, std::unique_lock<std::mutex>& lock);

  const size_t threads_;
  std::mutex mutex_;
  std::condition_variable work_posted_;
  std::vector<Job*> jobs_;
  std::vector<std::thread> workers_;
  std::atomic<uint64_t> postings_ = 0;  // Lets a busy thread see new jobs without the lock.
  bool closing_ = false;
};

// A job that pool threads work on while its owner does something else. An exception ends it, and
// is not passed on.
class WorkerPool::Errand {
 public:
  Errand(WorkerPool& pool, int priority, std::function<bool(size_t)> step);
  // Waits for the steps that are under way, and drops the rest.
  ~Errand();

  // Has the lanes that have ended begin again, for work that came since.
  void Resume();

 private:
  WorkerPool& pool_;
  const std::function<bool(size_t)> step_;
  const std::unique_ptr<Job> job_;
};

}  // namespace quern::internal
