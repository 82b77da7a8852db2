// A MERGE whose join, keys and new rows are each too large for the memory that it may use.
#include "support/api_test.h"

namespace quern::testing {
namespace {

class LargeMergeTest : public ApiTest {
 protected:
  void SetUp() override {
    connection_.Query(R"(
      CREATE TABLE t (ts TIMESTAMP NOT NULL, id BIGINT, s VARCHAR, n BIGINT) PARTITION BY day(ts);
      CREATE ROLLUP t_daily AS SELECT ts::DATE AS day, sum(n), max(n) FROM t GROUP BY ALL;
      INSERT INTO t SELECT TIMESTAMP '2026-01-01' + to_seconds(i * 5), i, 'old', i
        FROM range(40000) r(i);
      CREATE VIEW feed AS SELECT i * 7919 % 40000 + 10000 AS id, repeat('x', 200) || i AS s
        FROM range(40000) r(i);
      CREATE TABLE expected AS
        SELECT coalesce(ts, '2026-01-05') AS ts, id, coalesce(feed.s, t.s) AS s,
               CASE WHEN feed.s IS NULL THEN n ELSE coalesce(-n, 1) END AS n
        FROM t FULL JOIN feed USING (id) WHERE feed.s IS NULL OR t.s IS NULL OR id % 10 > 0)");
  }

  void ExpectMerged() {
    EXPECT_EQ(Rows("(FROM t EXCEPT ALL FROM expected) UNION ALL (FROM expected EXCEPT ALL FROM t)"),
              "");
    EXPECT_EQ(Rows("SET rollups_only = true; SELECT count(*), sum(n), max(n) FROM t"),
              Rows("SELECT count(*), sum(n), max(n) FROM expected"));
  }

  static constexpr std::string_view kMerge = R"(
    MERGE INTO t USING feed USING (id)
    WHEN MATCHED AND t.id % 10 = 0 THEN DELETE
    WHEN MATCHED THEN UPDATE SET s = feed.s, n = -n
    WHEN NOT MATCHED THEN INSERT VALUES ('2026-01-05', id, s, 1))";

  Connection small_ = database_.Connect({"memory_limit=6MB"});
};

TEST_F(LargeMergeTest, SpillsAndGivesWhatAJoinGives) {
  EXPECT_FAILS(small_.Query("FROM feed"), kLimit, "memory");
  EXPECT_EQ(small_.Query(kMerge).ToString(), "40000\t0\n");
  ExpectMerged();
}

TEST_F(LargeMergeTest, CommitsAfterItsRowsHaveMoved) {
  small_.Query("BEGIN");
  small_.Query(kMerge);
  connection_.Query("COMPACT t");
  small_.Query("COMMIT");
  ExpectMerged();
}

TEST_F(LargeMergeTest, FindsOneRowThatIsMatchedTwice) {
  EXPECT_FAILS(small_.Query("MERGE INTO t USING (SELECT i % 39999 AS id FROM range(40000) r(i)) "
                            "USING (id) WHEN MATCHED THEN DELETE"),
               kData, "more than once");
  EXPECT_EQ(Rows("SELECT count(*) FROM t"), "40000\n");
}

}  // namespace
}  // namespace quern::testing
