// Lets a short query have a core when there are more busy threads than cores.
//
// The system shares a core out in slices of several milliseconds, which is longer than a
// dashboard's query should take in all. Nothing here can tell that a query has lost its core, only
// that it is late; but to offer a core that nobody is waiting for costs less than a microsecond.
#pragma once

#include <atomic>
#include <chrono>

namespace quern::internal {

// Thread-safe. Only the newest query counts.
class RightOfWay {
 public:
  using Clock = std::chrono::steady_clock;

  // Held by a query while it runs.
  class Claim {
   public:
    Claim(RightOfWay& right, Clock::time_point start, int priority);
    Claim(const Claim&) = delete;
    ~Claim();

   private:
    RightOfWay& right_;
    const Clock::time_point start_;
  };

  // Whether work of this start and priority should offer its core now, because a query that comes
  // before it is late.
  bool AsksForCore(Clock::time_point start, int priority, Clock::time_point (*now)() = Clock::now);

 private:
  std::atomic<Clock::time_point> claimed_at_;  // The epoch if there is no claim.
  std::atomic<int> priority_ = 0;
  std::atomic<int> offers_left_ = 0;
};

}  // namespace quern::internal
