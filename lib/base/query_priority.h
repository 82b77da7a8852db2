// Lets a short query have a core when there are more busy threads than cores.
//
// The operating system gives out time slices of several milliseconds, which is longer than a
// dashboard's query should take in all. So long-running work yields its core while a short query is
// late. The query may be late for another reason, but yielding a core that no thread is waiting for
// costs less than a microsecond.
#pragma once

#include <atomic>
#include <chrono>

namespace quern::internal {

// Thread-safe. Only the query that started last has priority.
class QueryPriority {
 public:
  using Clock = std::chrono::steady_clock;

  // Held by a query while it runs.
  class Claim {
   public:
    Claim(QueryPriority& owner, Clock::time_point start, int priority);
    Claim(const Claim&) = delete;
    ~Claim();

   private:
    QueryPriority& owner_;
    const Clock::time_point start_;
  };

  // Whether work with this start time and priority should yield its core now, because a shorter or
  // more urgent query is late.
  bool ShouldYield(Clock::time_point start, int priority, Clock::time_point (*now)() = Clock::now);

 private:
  std::atomic<Clock::time_point> claimed_at_;  // The epoch if there is no claim.
  std::atomic<int> priority_ = 0;
  std::atomic<int> yields_left_ = 0;
};

}  // namespace quern::internal
