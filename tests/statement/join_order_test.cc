// Which of a query's joins runs first, as EXPLAIN shows it.
#include <gmock/gmock.h>

#include "support/api_test.h"

namespace quern::testing {
namespace {

using ::testing::HasSubstr;

class JoinOrderTest : public ApiTest {
 protected:
  // Each order has two lines. How many visits it matches is up to the number of users, whose ids
  // are scattered, so that their range does not tell.
  std::string FirstJoin(int users) {
    const std::string user = "(hash(hash(i) % " + std::to_string(users) + ") // 2)::BIGINT";
    Rows("CREATE TABLE visits AS SELECT " + user + " AS visitor FROM range(300000) r(i)");
    Rows("CREATE TABLE orders AS SELECT i AS id, " + user + " AS buyer FROM range(300000) r(i)");
    Rows("CREATE TABLE lines AS SELECT i // 2 AS of_order FROM range(600000) r(i); CHECKPOINT");
    const std::string plan =
        Rows("EXPLAIN FROM visits, orders, lines WHERE visitor = buyer AND id = of_order");
    return plan.substr(plan.rfind("join on"));
  }
};

TEST_F(JoinOrderTest, AKeyThatOftenRepeatsIsJoinedLast) {
  EXPECT_THAT(FirstJoin(80'000), HasSubstr("of_order"));
}

TEST_F(JoinOrderTest, AKeyThatSeldomRepeatsIsJoinedFirst) {
  EXPECT_THAT(FirstJoin(1'000'000), HasSubstr("buyer"));
}

}  // namespace
}  // namespace quern::testing
