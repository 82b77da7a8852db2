// Queries that use the order in which events are stored, against the same questions put so that
// they cannot.
#include <gmock/gmock.h>

#include "support/api_test.h"

namespace quern::testing {
namespace {

using ::testing::HasSubstr;

class StoredOrderTest : public ApiTest {
 protected:
  // Two segments with deleted rows, and a tail. Times tie in pairs, and `visit` rises with time.
  void Load(int rows) {
    Rows(R"(CREATE TABLE t (ts TIMESTAMP NOT NULL, id INTEGER, host VARCHAR, visit INTEGER,
                            zone INTEGER, x INTEGER) PARTITION BY day(ts) CLUSTER BY (host))");
    const std::string insert = R"(
      INSERT INTO t
      SELECT TIMESTAMP '2025-01-01' + (i // 80 * 80 * 172800 // $3) * INTERVAL '1 second', i,
             nullif('h' || i % 40, 'h7'), i // 2, i % 40 // 3 + (i > $3 // 3)::INTEGER,
             CASE WHEN i % 40 < 30 OR i % 7 > 1 THEN i * 7919 % 1001 END
      FROM range($1, $2) r(i))";
    Rows(insert, {0, rows, rows});
    Rows("CHECKPOINT; DELETE FROM t WHERE id % 1000 IN (3, 999)");
    Rows(insert, {rows - 500, rows + 500, rows});
  }

  // `query` reads from a table called `source`.
  void ExpectSameFromAnySource(const std::string& query) {
    EXPECT_EQ(Rows("WITH source AS (FROM t) " + query),
              Rows("WITH source AS (FROM t LIMIT 1000000) " + query))
        << query;
  }

  std::string Analyzed(const std::string& query) {
    return Rows("EXPLAIN ANALYZE WITH source AS (FROM t) " + query);
  }
};

TEST_F(StoredOrderTest, TheEndsOfGroupsAreFoundWithoutReadingTheirMiddles) {
  Load(20000);
  for (const std::string keys : {"host", "zone", "host, zone", "length(host)"}) {
    ExpectSameFromAnySource("SELECT " + keys + R"(, arg_max(x, ts), arg_min(id, ts), max(ts),
      last(x ORDER BY ts, id), last(id ORDER BY ts DESC) FROM source GROUP BY ALL ORDER BY ALL)");
    for (const std::string& rank :
         {"rank() OVER (PARTITION BY " + keys + " ORDER BY ts DESC) <= 3",
          "row_number() OVER (PARTITION BY " + keys + " ORDER BY ts, id) = 2"}) {
      ExpectSameFromAnySource("SELECT id FROM source WHERE id % 5 > 0 QUALIFY " + rank +
                              " ORDER BY id");
    }
  }
  // Only the tail is read whole.
  EXPECT_THAT(Analyzed("SELECT host, arg_max(id, ts) FROM source GROUP BY host"),
              ::testing::ContainsRegex("Scan[^\n]*\\(1[0-9]{3} rows"));
}

TEST_F(StoredOrderTest, TheFirstRowsOfPartitionsAreThoseThatACountFinds) {
  Load(1500);
  EXPECT_EQ(Rows("SELECT id FROM t QUALIFY rank() OVER (PARTITION BY zone ORDER BY x DESC NULLS "
                 "LAST) < 4 ORDER BY id"),
            Rows(R"(SELECT id FROM t WHERE x IS NOT NULL AND
                    (SELECT count(*) FROM t u WHERE u.zone = t.zone AND u.x > t.x) < 3 ORDER BY id)"));
}

TEST_F(StoredOrderTest, LargeTablesAreCutIntoKeyRanges) {
  Load(280000);
  for (const std::string query : {
           R"(SELECT count(step), sum(step * (id % 13)), sum(recent) FROM (
              SELECT id, x - lag(x) OVER w AS step, sum(x) OVER (w ROWS 3 PRECEDING) AS recent
              FROM source WINDOW w AS (PARTITION BY host ORDER BY ts, id)))",
           "SELECT host, median(x), count(DISTINCT zone) FROM source GROUP BY host ORDER BY "
           "host"}) {
    ExpectSameFromAnySource(query);
    EXPECT_THAT(Analyzed(query), HasSubstr("key ranges"));
  }

  // Unless a range on each thread would not fit in memory.
  const std::string query = "EXPLAIN ANALYZE SELECT host, median(x) FROM t GROUP BY host";
  EXPECT_THAT(Rows(query), HasSubstr("key ranges"));
  EXPECT_THAT(database_.Connect({"memory_limit=16MB"}).Query(query).ToString(),
              ::testing::Not(HasSubstr("key ranges")));
}

TEST_F(StoredOrderTest, ConditionsOnSeveralColumnsKeepTheRulesOfNull) {
  Load(6000);
  for (const std::string condition :
       {"host = 'h3' OR x < 10", "NOT (host = 'h3' OR x < 900)", "NOT (host LIKE 'h3%' AND x > 5)",
        "(zone = 2 AND x IS NULL) OR NOT (host < 'h8' OR visit > 100) OR id % 1000 = 1",
        "zone < 99 OR x = 1",
        "zone > 99 OR host IN ('h1', 'h11', 'h13', 'h15', 'h17', 'h19', 'h3')"}) {
    ExpectSameFromAnySource("SELECT count(*), sum(id) FROM source WHERE " + condition);
  }
}

}  // namespace
}  // namespace quern::testing
