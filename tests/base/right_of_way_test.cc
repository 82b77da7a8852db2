#include "base/right_of_way.h"

#include <gtest/gtest.h>

#include <optional>

namespace quern::internal {
namespace {

using namespace std::chrono_literals;

RightOfWay::Clock::time_point Noon() { return RightOfWay::Clock::time_point(12h); }

TEST(RightOfWay, GoesToALateQueryThatIsShorterOrMoreUrgent) {
  const auto asks = [](auto query_age, auto work_age, int work_priority) {
    RightOfWay right;
    const RightOfWay::Claim claim(right, Noon() - query_age, 0);
    return right.AsksForCore(Noon() - work_age, work_priority, Noon);
  };
  EXPECT_TRUE(asks(1ms, 1s, 0));
  EXPECT_TRUE(asks(1ms, 2ms, -1));
  EXPECT_FALSE(asks(1ms, 2ms, 0));
  EXPECT_FALSE(asks(1ms, 1s, 1));
  EXPECT_FALSE(asks(100us, 1s, 0));
  EXPECT_FALSE(asks(50ms, 1s, 0));
}

TEST(RightOfWay, IsLimitedAndEndsWithItsQuery) {
  RightOfWay right;
  std::optional<RightOfWay::Claim> claim(std::in_place, right, Noon() - 1ms, 0);
  int offers = 0;
  for (int i = 0; i < 100; ++i) offers += right.AsksForCore({}, 0, Noon) ? 1 : 0;
  EXPECT_EQ(offers, 8);
  claim.emplace(right, Noon() - 1ms, 0);
  claim.reset();
  EXPECT_FALSE(right.AsksForCore({}, 0, Noon));
}

}  // namespace
}  // namespace quern::internal
