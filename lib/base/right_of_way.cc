#include "base/right_of_way.h"

namespace quern::internal {
namespace {

constexpr std::chrono::microseconds kLateAfter{500};
// After this, a query is a long one.
constexpr std::chrono::milliseconds kShortFor{10};
// An offer that is taken gives away a whole slice, so a stream of queries must not get too many.
constexpr int kOffersForEach = 8;

}  // namespace

RightOfWay::Claim::Claim(RightOfWay& right, Clock::time_point start, int priority)
    : right_(right), start_(start) {
  right.priority_.store(priority, std::memory_order_relaxed);
  right.offers_left_.store(kOffersForEach, std::memory_order_relaxed);
  right.claimed_at_.store(start, std::memory_order_relaxed);
}

RightOfWay::Claim::~Claim() {
  Clock::time_point own = start_;
  right_.claimed_at_.compare_exchange_strong(own, {}, std::memory_order_relaxed);
}

bool RightOfWay::AsksForCore(Clock::time_point start, int priority, Clock::time_point (*now)()) {
  const Clock::time_point claimed_at = claimed_at_.load(std::memory_order_relaxed);
  if (claimed_at == Clock::time_point() || claimed_at == start) return false;
  const int claimed_priority = priority_.load(std::memory_order_relaxed);
  if (claimed_priority < priority) return false;
  if (claimed_priority == priority && claimed_at < start + kShortFor) return false;
  if (offers_left_.load(std::memory_order_relaxed) <= 0) return false;
  const Clock::duration age = now() - claimed_at;
  return age >= kLateAfter && age <= kShortFor && offers_left_-- > 0;
}

}  // namespace quern::internal
