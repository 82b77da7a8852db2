// A background thread, and the tables that wait for it.
#pragma once

#include <functional>
#include <set>
#include <thread>

#include "base/mutex.h"

namespace quern::internal {

// Thread-safe. The thread starts when it is first needed.
class TableQueue {
 public:
  static constexpr std::chrono::seconds kTick{1};

  // `work` gets the ids that were added since its last call. It is called at least once a tick, and
  // does not throw.
  explicit TableQueue(std::function<void(std::set<uint64_t>)> work) : work_(std::move(work)) {}
  ~TableQueue() { Stop(); }

  void Start();
  void Add(uint64_t table_id);
  // Waits for the call that is under way. The thread does not start again.
  void Stop();

 private:
  void Serve();

  const std::function<void(std::set<uint64_t>)> work_;
  Mutex mutex_;
  CondVar changed_;
  std::set<uint64_t> waiting_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace quern::internal
