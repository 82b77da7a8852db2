#include "base/worker_pool.h"

#include <exception>
#include <utility>

namespace quern::internal {

// The fields that change are guarded by the pool's mutex, except for `failed`.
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
  CondVar lane_left;
};

WorkerPool::~WorkerPool() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  work_posted_.NotifyAll();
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
  const MutexLock lock(mutex_);
  Post(job);
  Complete(job);
  if (job.error) std::rethrow_exception(job.error);
}

void WorkerPool::Post(Job& job) {
  while (workers_.size() + 1 < threads_) workers_.emplace_back([this] { Serve(); });
  jobs_.push_back(&job);
  ++postings_;
  work_posted_.NotifyAll();
}

void WorkerPool::Complete(Job& job) {
  while (!job.free_lanes.empty() || job.running > 0) {
    if (job.free_lanes.empty()) {
      job.lane_left.Wait(mutex_);
    } else {
      WorkOn(job, /*may_leave=*/false);
    }
  }
  std::erase(jobs_, &job);
}

void WorkerPool::Serve() {
  const MutexLock lock(mutex_);
  while (!closing_) {
    if (Job* job = MostUrgent()) {
      WorkOn(*job, /*may_leave=*/true);
    } else {
      work_posted_.Wait(mutex_);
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

void WorkerPool::WorkOn(Job& job, bool may_leave) {
  const size_t lane = job.free_lanes.back();
  job.free_lanes.pop_back();
  ++job.running;
  const uint64_t postings = postings_;

  bool more = true;
  std::exception_ptr error;
  try {
    const MutexUnlock unlock(mutex_);
    while (more && !job.failed && !(may_leave && postings_ != postings)) more = job.step(lane);
  } catch (...) {
    error = std::current_exception();
  }

  if (error && !job.failed.exchange(true)) job.error = std::move(error);
  if (job.failed) {
    job.free_lanes.clear();
  } else {
    (more ? job.free_lanes : job.ended_lanes).push_back(lane);
  }
  --job.running;
  job.lane_left.NotifyOne();
}

WorkerPool::BackgroundTask::BackgroundTask(WorkerPool& pool, int priority,
                                           std::function<bool(size_t)> step)
    : pool_(pool),
      step_(std::move(step)),
      job_(std::make_unique<Job>(pool.threads_, priority, step_)) {
  const MutexLock lock(pool_.mutex_);
  pool_.Post(*job_);
}

WorkerPool::BackgroundTask::~BackgroundTask() {
  const MutexLock lock(pool_.mutex_);
  job_->failed = true;
  job_->free_lanes.clear();
  pool_.Complete(*job_);
}

void WorkerPool::BackgroundTask::Resume() {
  const MutexLock lock(pool_.mutex_);
  if (job_->failed || job_->ended_lanes.empty()) return;
  for (const size_t lane : std::exchange(job_->ended_lanes, {})) job_->free_lanes.push_back(lane);
  ++pool_.postings_;
  pool_.work_posted_.NotifyAll();
}

}  // namespace quern::internal
