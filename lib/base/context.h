// The threads, memory and limits with which a statement or a background job runs.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <chrono>
#include <optional>

#include "base/instruction_set.h"
#include "base/memory_budget.h"

namespace quern::internal {

class ProgressMeter;
class QueryPriority;
class Sandbox;
class SlabAllocator;
class WorkerPool;

// A small value. What it points to outlives the work. `Context{}` is one thread with no limits.
struct Context {
  WorkerPool* pool = nullptr;
  MemoryBudget* memory = nullptr;
  SlabAllocator* slabs = nullptr;
  InstructionSet instruction_set = BestInstructionSet();
  int priority = 0;
  const std::atomic<bool>* cancelled = nullptr;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  ProgressMeter* progress = nullptr;  // Null if nobody is listening.
  QueryPriority* query_priority = nullptr;
  // When the statement began. Other work leaves the epoch here, and so counts as long-running.
  std::chrono::steady_clock::time_point start;
  Sandbox* sandbox = nullptr;  // Null if the statement's author is trusted.

  size_t threads() const;

  // Throws kCancelled if the work should stop. Long loops call this about once a batch, so it is
  // also where they yield their core to short queries.
  void CheckCancelled() const;

  // WorkerPool::Run, checking for cancellation before each step.
  void RunLanes(size_t lanes, absl::FunctionRef<bool(size_t)> step) const;

  // Calls work(i) for each i below `count`, in parallel.
  void ForEach(size_t count, absl::FunctionRef<void(size_t)> work) const;
};

}  // namespace quern::internal
