#include "maintenance/table_queue.h"

#include <utility>

namespace quern::internal {

void TableQueue::Start() {
  const MutexLock lock(mutex_);
  if (!stopping_ && !thread_.joinable()) thread_ = std::thread([this] { Serve(); });
}

void TableQueue::Add(uint64_t table_id) {
  Start();
  const MutexLock lock(mutex_);
  waiting_.insert(table_id);
  changed_.NotifyOne();
}

void TableQueue::Stop() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  changed_.NotifyOne();
  std::thread thread = std::move(thread_);
  const MutexUnlock unlock(mutex_);
  if (thread.joinable()) thread.join();
}

void TableQueue::Serve() {
  const MutexLock lock(mutex_);
  while (true) {
    if (waiting_.empty() && !stopping_) changed_.WaitFor(mutex_, kTick);
    if (stopping_) return;
    std::set<uint64_t> table_ids = std::exchange(waiting_, {});
    const MutexUnlock unlock(mutex_);
    work_(std::move(table_ids));
  }
}

}  // namespace quern::internal
