// Queries that must not try every pair of rows, or hold all of them. Trying each pair would take
// far longer than the timeout.
#include "support/api_test.h"

namespace quern::testing {
namespace {

class QueryGrowth : public ApiTest {
 protected:
  QueryGrowth() {
    connection_.Query(R"(
        CREATE TABLE t AS SELECT i, i % 2 AS g, 7 AS same, nullif(i, i // 100 * 100) AS gaps
        FROM range(40000) r(i);
        SET timeout = '20s')");
  }

  int64_t Count(const std::string& condition) {
    return connection_.Query("SELECT count(*) FROM t a WHERE " + condition).Get<int64_t>(0, 0);
  }
};

TEST_F(QueryGrowth, AnyAndAll) {
  EXPECT_EQ(Count("i + 40000 > ALL (SELECT i FROM t)"), 40000);
  EXPECT_EQ(Count("same = ALL (SELECT same FROM t WHERE g = a.g)"), 40000);
  EXPECT_EQ(Count("(same, i) > ANY (SELECT same, i + 39990 FROM t)"), 9);
  EXPECT_EQ(Count("i > ALL (SELECT i FROM t WHERE i < a.i)"), 40000);
  EXPECT_EQ(Count("i + 40000 > ALL (SELECT i FROM t WHERE i > a.i)"), 40000);
  EXPECT_EQ(Count("same >= ALL (SELECT same FROM t WHERE i <> a.i)"), 40000);
  EXPECT_EQ(Count("same = ALL (SELECT same FROM t WHERE i < a.i)"), 40000);
}

TEST_F(QueryGrowth, RowsWithNulls) {
  EXPECT_EQ(Count("(i, gaps) NOT IN (SELECT i + 30000, gaps FROM t)"), 39900);
  std::string rows = "(0, NULL)";
  for (int i = 1; i < 5000; ++i) rows += ", (" + std::to_string(i) + ", 1)";
  EXPECT_EQ(Count("(gaps, g) IN (" + rows + ")"), 2500);
}

TEST_F(QueryGrowth, ARecursionSpillsItsRoundsOrStopsAtTheLimit) {
  Connection small = database_.Connect({"memory_limit=4MB"});
  const auto rounds = [&](const std::string& operation) {
    return small.Query("WITH RECURSIVE r(round, text) AS (SELECT 0, repeat('x', 100) || i FROM t " +
                       operation +
                       " SELECT round + 1, text FROM r WHERE round < 1) SELECT count(*) FROM r");
  };
  EXPECT_EQ(rounds("UNION ALL").Get<int64_t>(0, 0), 80000);
  EXPECT_FAILS(rounds("UNION"), kLimit, "recursive UNION");
}

}  // namespace
}  // namespace quern::testing
