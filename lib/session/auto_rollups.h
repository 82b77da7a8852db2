// The option auto_rollups: follows the advice on rollups, within a budget of space.
#pragma once

#include <atomic>
#include <thread>

#include "base/mutex.h"
#include "plan/advice/workload.h"
#include "transaction/engine.h"

namespace quern::internal {

// Thread-safe. It touches only automatic rollups. If the engine has several threads, Tune is also
// called from time to time on a background thread. `engine` and `workload` must outlive it.
class AutoRollups {
 public:
  AutoRollups(Engine& engine, const Workload& workload, size_t budget);
  ~AutoRollups();

  // Returns whether it changed anything. It gives up quietly where another commit gets in its way.
  bool Tune(const Context& context);

 private:
  // Returns false, perhaps early, if the thread should stop.
  bool Sleep(std::chrono::seconds pause);
  void Serve();
  bool FollowAdvice(uint64_t table_id, const Context& context);
  // Drops the largest rollups until the others fit.
  bool KeepBudget(const Context& context);
  void Drop(uint64_t table_id, uint64_t rollup_id, const Context& context);

  Engine& engine_;
  const Workload& workload_;
  const double budget_;

  Mutex tuning_;
  uint64_t notes_seen_ ABSL_GUARDED_BY(tuning_) = 0;

  Mutex waiting_;
  CondVar stopped_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace quern::internal
