#include "base/worker_pool.h"

#include <exception>
#include <utility>

namespace quern::internal {

struct WorkerPool::Job {
  Job(size_t lanes, int priority, absl::FunctionRef<bool(size_t)> step)
      : step(step), priority(priority) {
    for (size_t lane = lanes; lane-- > 0;) free_lanes.push_back(lane);
  }

  absl::FunctionRef<bool(size_t)> step;
  int priority;
  std::vector<size_t> free_lanes;
  std::vector<size_t> ended_lanes;
  size_t running = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error;
  std::condition_variable lane_left;
};

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  work_posted_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void WorkerPool::Run(size_t lanes, int priority, absl::FunctionRef<bool(size_t)> step) {
  if (lanes <= 1 || threads_ == 1) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      while (step(lane)) {
      }
    }
    return;
  }
  Job job(lanes, priority, step);
  std::unique_lock lock(mutex_);
  Post(job);
  Complete(job, lock);
  if (job.error) std::rethrow_exception(job.error);
}

void WorkerPool::Post(Job& job) {
  while (workers_.size() + 1 < threads_) workers_.emplace_back([this] { Serve(); });
  jobs_.push_back(&job);
  ++postings_;
  work_posted_.notify_all();
}

void WorkerPool::Complete(Job& job, std::unique_lock<std::mutex>& lock) {
  while (!job.free_lanes.empty() || job.running > 0) {
    if (job.free_lanes.empty()) {
      job.lane_left.wait(lock);
    } else {
      WorkOn(job, /*may_leave=*/false, lock);
    }
  }
  std::erase(jobs_, &job);
}

void WorkerPool::Serve() {
  std::unique_lock lock(mutex_);
  while (!closing_) {
    if (Job* job = MostUrgent()) {
      WorkOn(*job, /*may_leave=*/true, lock);
    } else {
      work_posted_.wait(lock);
    }
  }
}

WorkerPool::Job* WorkerPool::MostUrgent() const {
  Job* best = nullptr;
  for (Job* job : jobs_) {
    if (!job->free_lanes.empty() && (best == nullptr || job->priority >= best->priority))
      best = job;
  }
  return best;
}

void WorkerPool::WorkOn(Job& job, bool may_leave, std::unique_lock<std::mutex>& lock) {
  const size_t lane = job.free_lanes.back();
  job.free_lanes.pop_back();
  ++job.running;
  const uint64_t postings = postings_;
  lock.unlock();

  bool more = true;
  std::exception_ptr error;
  try {
    while (more && !job.failed && !(may_leave && postings_ != postings)) more = job.step(lane);
  } catch (...) {
    error = std::current_exception();
  }

  lock.lock();
  if (error && !job.failed.exchange(true)) job.error = std::move(error);
  if (job.failed) {
    job.free_lanes.clear();
  } else {
    (more ? job.free_lanes : job.ended_lanes).push_back(lane);
  }
  --job.running;
  job.lane_left.notify_one();
}

WorkerPool::Errand::Errand(WorkerPool& pool, int priority, std::function<bool(size_t)> step)
    : pool_(pool),
      step_(std::move(step)),
      job_(std::make_unique<Job>(pool.threads_, priority, step_)) {
  const std::lock_guard lock(pool_.mutex_);
  pool_.Post(*job_);
}

WorkerPool::Errand::~Errand() {
  std::unique_lock lock(pool_.mutex_);
  job_->failed = true;
  job_->free_lanes.clear();
  pool_.Complete(*job_, lock);
}

void WorkerPool::Errand::Resume() {
  const std::lock_guard lock(pool_.mutex_);
  if (job_->failed || job_->ended_lanes.empty()) return;
  for (const size_t lane : std::exchange(job_->ended_lanes, {})) job_->free_lanes.push_back(lane);
  ++pool_.postings_;
  pool_.work_posted_.notify_all();
}

}  // namespace quern::internal
