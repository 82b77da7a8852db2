#include "base/query_priority.h"

namespace quern::internal {
namespace {

constexpr std::chrono::microseconds kLateAfter{500};
// A query that has run for longer than this no longer has priority.
constexpr std::chrono::milliseconds kShortFor{10};
// A yield can give away a whole time slice, so a stream of queries must not cause too many.
constexpr int kYieldsPerQuery = 8;

}  // namespace

QueryPriority::Claim::Claim(QueryPriority& owner, Clock::time_point start, int priority)
    : owner_(owner), start_(start) {
  owner.priority_.store(priority, std::memory_order_relaxed);
  owner.yields_left_.store(kYieldsPerQuery, std::memory_order_relaxed);
  owner.claimed_at_.store(start, std::memory_order_relaxed);
}

QueryPriority::Claim::~Claim() {
  Clock::time_point own = start_;
  owner_.claimed_at_.compare_exchange_strong(own, {}, std::memory_order_relaxed);
}

bool QueryPriority::ShouldYield(Clock::time_point start, int priority, Clock::time_point (*now)()) {
  const Clock::time_point claimed_at = claimed_at_.load(std::memory_order_relaxed);
  if (claimed_at == Clock::time_point() || claimed_at == start) return false;
  const int claimed_priority = priority_.load(std::memory_order_relaxed);
  if (claimed_priority < priority) return false;
  if (claimed_priority == priority && claimed_at < start + kShortFor) return false;
  if (yields_left_.load(std::memory_order_relaxed) <= 0) return false;
  const Clock::duration age = now() - claimed_at;
  return age >= kLateAfter && age <= kShortFor && yields_left_-- > 0;
}

}  // namespace quern::internal
