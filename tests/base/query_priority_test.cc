#include "base/query_priority.h"

#include <gtest/gtest.h>

#include <optional>

namespace quern::internal {
namespace {

using namespace std::chrono_literals;

QueryPriority::Clock::time_point Noon() { return QueryPriority::Clock::time_point(12h); }

TEST(QueryPriority, GoesToALateQueryThatIsShorterOrMoreUrgent) {
  const auto asks = [](auto query_age, auto work_age, int work_priority) {
    QueryPriority priority;
    const QueryPriority::Claim claim(priority, Noon() - query_age, 0);
    return priority.ShouldYield(Noon() - work_age, work_priority, Noon);
  };
  EXPECT_TRUE(asks(1ms, 1s, 0));
  EXPECT_TRUE(asks(1ms, 2ms, -1));
  EXPECT_FALSE(asks(1ms, 2ms, 0));
  EXPECT_FALSE(asks(1ms, 1s, 1));
  EXPECT_FALSE(asks(100us, 1s, 0));
  EXPECT_FALSE(asks(50ms, 1s, 0));
}

TEST(QueryPriority, IsLimitedAndEndsWithItsQuery) {
  QueryPriority priority;
  std::optional<QueryPriority::Claim> claim(std::in_place, priority, Noon() - 1ms, 0);
  int yields = 0;
  for (int i = 0; i < 100; ++i) yields += priority.ShouldYield({}, 0, Noon) ? 1 : 0;
  EXPECT_EQ(yields, 8);
  claim.emplace(priority, Noon() - 1ms, 0);
  claim.reset();
  EXPECT_FALSE(priority.ShouldYield({}, 0, Noon));
}

}  // namespace
}  // namespace quern::internal
