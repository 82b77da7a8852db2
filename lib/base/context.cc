#include "base/context.h"

#include <algorithm>
#include <thread>

#include "base/error.h"
#include "base/query_priority.h"
#include "base/worker_pool.h"

namespace quern::internal {

size_t Context::threads() const { return pool == nullptr ? 1 : pool->threads(); }

void Context::CheckCancelled() const {
  if (cancelled != nullptr && cancelled->load(std::memory_order_relaxed)) {
    Fail(ErrorCode::kCancelled, "the statement was cancelled");
  }
  if (deadline && std::chrono::steady_clock::now() > *deadline) {
    Fail(kTimeoutExpired, "the statement ran past its timeout");
  }
  if (query_priority != nullptr && query_priority->ShouldYield(start, priority)) {
    std::this_thread::yield();
  }
}

void Context::RunLanes(size_t lanes, absl::FunctionRef<bool(size_t)> step) const {
  const auto checked = [&](size_t lane) {
    CheckCancelled();
    return step(lane);
  };
  if (pool != nullptr) return pool->Run(lanes, priority, checked);
  WorkerPool(1).Run(lanes, priority, checked);
}

void Context::ForEach(size_t count, absl::FunctionRef<void(size_t)> work) const {
  std::atomic<size_t> next = 0;
  RunLanes(std::min(count, threads()), [&](size_t) {
    const size_t i = next++;
    if (i < count) work(i);
    return i + 1 < count;
  });
}

}  // namespace quern::internal
