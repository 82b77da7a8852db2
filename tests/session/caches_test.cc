#include <gmock/gmock.h>

#include <random>

#include "support/api_test.h"

namespace quern::testing {
namespace {

using ::testing::HasSubstr;

class ShapeCacheTest : public ApiTest {
 protected:
  ShapeCacheTest() {
    Rows(
        "CREATE TABLE t AS SELECT i AS n, 'v' || i AS s, DATE '2026-01-01' + i::INTEGER AS d "
        "FROM range(10) r(i)");
  }

  // A query is kept at its second run, gets a generic plan at the third, and reuses it after that.
  std::string Often(std::string_view sql, ListOf<Value> parameters = {}) {
    const std::string first = Rows(sql, parameters);
    for (int run = 2; run <= 4; ++run) EXPECT_EQ(Rows(sql, parameters), first) << "run " << run;
    return first;
  }
};

TEST_F(ShapeCacheTest, ValuesOfAnyTypeTakeEachOthersPlace) {
  const auto count = [&](const std::string& test) {
    return Often("SELECT count(*) FROM t WHERE s <> 'v0' AND " + test);
  };
  EXPECT_EQ(count("n < 4"), "3\n");
  EXPECT_EQ(count("n < 4.5"), "4\n");
  EXPECT_EQ(count("n < '7'"), "6\n");
  EXPECT_EQ(count("n < 99999999999999999999"), "9\n");
  EXPECT_EQ(count("n % 2 AND (n - 1 OR NOT n)"), "4\n");
  EXPECT_FAILS(count("n < 'many'"), kData, "many");
  EXPECT_EQ(count("d BETWEEN DATE '2026-01-02' AND '2026-01-04'"), "3\n");
  EXPECT_EQ(count("d BETWEEN DATE '2026-01-04' AND '2026-01-04'"), "1\n");
  EXPECT_EQ(count("(s LIKE '%1' OR NOT n IN (1, 2, 3))"), "7\n");
  EXPECT_EQ(count("(s LIKE 'v_' OR NOT n IN (1, 2, 4))"), "9\n");
  EXPECT_EQ(Often("SELECT count(*) FROM t WHERE n = ?", {3}), "1\n");
  EXPECT_EQ(Often("SELECT count(*) FROM t WHERE n = ?", {Value()}), "0\n");
  EXPECT_FAILS(Rows("SELECT count(*) FROM t WHERE n = 3", {3}), kInvalid, "has 0 parameters");
}

TEST_F(ShapeCacheTest, ValuesOutsideLateConditionsAreNotKeptFromEarlierRuns) {
  for (const int n : {2, 3, 2}) {
    const std::string row = std::to_string(n) + "\n";
    EXPECT_EQ(Often("SELECT count(*) FROM (FROM t LIMIT ?)", {n}), row);
    EXPECT_EQ(Often("SELECT n FROM t WHERE n = (SELECT max(n) FROM t WHERE n <= ?)", {n}), row);
    EXPECT_EQ(Often("SELECT n FROM t a WHERE (SELECT count(*) FROM t WHERE n < a.n) = ?", {n}),
              row);
  }
  EXPECT_EQ(Often("SELECT 1 / ?::DOUBLE > 0", {1e-300}), "true\n");
  EXPECT_EQ(Often("SELECT ?::VARCHAR", {0.0}), "0.0\n");
  EXPECT_EQ(Often("SELECT ?::VARCHAR", {-0.0}), "-0.0\n");
}

TEST_F(ShapeCacheTest, ALambdaTellsItsParameterFromTheFirstColumn) {
  for (const int most : {4, 3}) {
    EXPECT_EQ(Often("SELECT count(*) FROM t WHERE len(list_filter(range(9), lambda x: x > n AND "
                    "x <= ?)) > 0",
                    {most}),
              std::to_string(most) + "\n");
  }
}

TEST_F(ShapeCacheTest, NamesErrorsAndTheLogShowWhatWasWritten) {
  const std::string sql = "SELECT (SELECT max(n) FROM t WHERE n < 5) FROM t WHERE n = 2";
  EXPECT_EQ(Often(sql), "4\n");
  EXPECT_THAT(std::string(connection_.Query(sql).column_name(0)), HasSubstr("n < 5"));
  EXPECT_EQ(Rows("SELECT count(*) FROM quern_queries() WHERE sql = ?", {sql}), "5\n");
  EXPECT_FAILS(Rows("SELECT n FROM t WHERE s = 'long text' ORDER 1"), kSyntax, "'long text'");
}

TEST_F(ShapeCacheTest, ChangesOfSchemaAndSettingsAreSeen) {
  Rows("CREATE VIEW v AS SELECT n / 2 AS half FROM t");
  EXPECT_EQ(Often("FROM v WHERE half > 4"), "4.5\n");
  Rows("SET integer_division = true");
  EXPECT_EQ(Often("FROM v WHERE half > 4"), "");
  Rows("CREATE OR REPLACE VIEW v AS SELECT n AS half FROM t WHERE n < 6");
  EXPECT_EQ(Often("FROM v WHERE half > 4"), "5\n");

  EXPECT_EQ(Often("FROM t WHERE n = 1"), "1\tv1\t2026-01-02\n");
  Rows("DROP VIEW v; ALTER TABLE t DROP COLUMN s; ALTER TABLE t ADD COLUMN s VARCHAR DEFAULT 'x'");
  EXPECT_EQ(Often("FROM t WHERE n = 1"), "1\t2026-01-02\tx\n");
  Rows("DROP TABLE t");
  EXPECT_FAILS(Rows("FROM t WHERE n = 1"), kInvalid, "\"t\"");
}

TEST_F(ShapeCacheTest, EachKindOfOperatorRunsAgainFromOnePlan) {
  for (const int from : {7, 2, 8}) {
    const auto text = [](int number) { return std::to_string(number); };
    const std::string where = " FROM t WHERE n >= " + text(from);
    EXPECT_EQ(Often("SELECT n" + where + " ORDER BY n LIMIT 1"), text(from) + "\n");
    EXPECT_EQ(Often("SELECT count(DISTINCT s)" + where), text(10 - from) + "\n");
    EXPECT_EQ(Often("SELECT quantile_disc(n, 0)" + where), text(from) + "\n");
    EXPECT_EQ(Often("SELECT arg_min(s, d)" + where), "v" + text(from) + "\n");
    EXPECT_EQ(Often("SELECT sum(n) OVER (ORDER BY d)" + where + " ORDER BY 1 LIMIT 1 OFFSET 1"),
              text(2 * from + 1) + "\n");
    EXPECT_EQ(Often("SELECT count(*)" + where + " GROUP BY ROLLUP (s) ORDER BY 1 DESC LIMIT 1"),
              text(10 - from) + "\n");
    Rows("CHECKPOINT");
  }
}

// Only rollups hold its rows, so an answer shows that the right one was read in the right way.
class CachedRollupPlanTest : public ShapeCacheTest {
 protected:
  CachedRollupPlanTest() {
    Rows(R"(
      CREATE TABLE clicks (ts TIMESTAMP, site INTEGER, kind VARCHAR, ms INTEGER NOT NULL)
      PARTITION BY day(ts) WITH (keep_events = false))");
  }

  void Insert(const std::string& rows) {
    Rows("INSERT INTO clicks VALUES " + rows + "; CHECKPOINT");
  }
};

TEST_F(CachedRollupPlanTest, ARollupServesOnlyTheValuesThatItHolds) {
  Rows(R"(
    CREATE ROLLUP of_a AS SELECT date_trunc('day', ts), sum(ms) FROM clicks WHERE kind = 'a'
    GROUP BY ALL;
    CREATE ROLLUP of_b AS SELECT date_trunc('day', ts), sum(ms) FILTER (WHERE kind = 'b')
    FROM clicks GROUP BY ALL)");
  Insert("('2026-01-01', 1, 'a', 1), ('2026-01-01', 1, 'b', 20), ('2026-01-01', 1, 'c', 300)");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(Often("SELECT sum(ms) FROM clicks WHERE kind = 'a'"), "1\n");
    EXPECT_FAILS(Rows("SELECT sum(ms) FROM clicks WHERE kind = 'c'"), kNotAnswerable, "kind");
    EXPECT_EQ(Often("SELECT sum(ms) FROM clicks WHERE kind = 'b'"), "20\n");
  }
}

TEST_F(CachedRollupPlanTest, ARollupThatWasRolledBackLeavesNoTrace) {
  Rows("CREATE ROLLUP kept AS SELECT date_trunc('day', ts), site, ms FROM clicks GROUP BY ALL");
  Insert("('2026-01-01', 1, 'a', 5), ('2026-01-01', 1, 'a', 7), ('2026-01-01', 2, 'a', 9)");
  for (const std::string states : {"min(ms), max(ms)", "max(ms), min(ms)"}) {
    Rows("BEGIN; CREATE ROLLUP tried AS SELECT date_trunc('day', ts), site, " + states +
         " FROM clicks GROUP BY ALL; DROP ROLLUP kept FORCE");
    EXPECT_EQ(Often("SELECT max(ms) FROM clicks WHERE site = 1"), "7\n");
    Rows("ROLLBACK");
  }
}

TEST_F(CachedRollupPlanTest, AColumnThatMayNowBeNullIsCountedAsSuch) {
  Rows("CREATE ROLLUP daily AS SELECT date_trunc('day', ts), site, ms FROM clicks GROUP BY ALL");
  Insert("('2026-01-01', 1, 'a', 5)");
  EXPECT_EQ(Often("SELECT count(ms) FROM clicks WHERE site = 1"), "1\n");
  Rows("ALTER TABLE clicks ALTER COLUMN ms DROP NOT NULL");
  Insert("('2026-01-01', 1, 'a', NULL)");
  EXPECT_EQ(Often("SELECT count(ms) FROM clicks WHERE site = 1"), "1\n");
}

// Until 1883, midnight in New York was at 4:56:02 UTC.
TEST_F(CachedRollupPlanTest, HoursAreDaysOfAZoneOnlyWhileNoEventIsFromBeforeStandardTime) {
  Rows("CREATE ROLLUP hourly AS SELECT date_trunc('hour', ts), site FROM clicks GROUP BY ALL");
  Insert("('2026-01-01 04:58', 1, 'a', 5)");
  const std::string sql =
      "SELECT DISTINCT date_trunc('day', ts, 'America/New_York') FROM clicks WHERE site = 1";
  EXPECT_EQ(Often(sql), "2025-12-31 05:00:00\n");
  Insert("('1880-01-01 04:58', 1, 'a', 5)");
  EXPECT_FAILS(Rows(sql), kNotAnswerable, "hourly");
}

TEST(ShapeCache, TheTimeMovesOn) {
  auto now = Timestamp(kNewYear);
  Database database(":memory:", {"threads=1"}, [&] { return now; });
  Connection connection = database.Connect();
  connection.Query("CREATE TABLE t AS SELECT now() + i * INTERVAL '1 hour' ts FROM range(9) r(i)");
  for (int hour = 0; hour < 5; ++hour, now += 1h) {
    const std::string row = std::to_string(hour) + "\n";
    EXPECT_EQ(connection.Query("SELECT count(*) FROM t WHERE ts < now()").ToString(), row);
    EXPECT_EQ(connection.Query("SELECT hour(now()) FROM t WHERE ts = now()").ToString(), row);
  }
}

// A segment for each of five days.
void CreateVisits(Connection& connection) {
  connection.Query(
      "CREATE TABLE visits (ts TIMESTAMP NOT NULL, site INTEGER, ms INTEGER) PARTITION BY day(ts)");
  for (int first = 0; first < 7200; first += 1440) {
    connection.Query(R"(
      INSERT INTO visits SELECT TIMESTAMP '2026-01-01' + i * INTERVAL '1 minute', i % 7, i % 100
      FROM range(?, ?) r(i))",
                     {first, first + 1440});
    connection.Query("CHECKPOINT");
  }
}

TEST(ResultCache, OnlyWhatIsNewIsRead) {
  Database database(":memory:", {"threads=1", "result_cache=4MB"});
  Connection connection = database.Connect();
  CreateVisits(connection);
  const auto analyze = [&](const std::string& from) {
    return connection
        .Query("EXPLAIN ANALYZE SELECT site, avg(ms) FROM visits WHERE ts >= '" + from +
               "' GROUP BY site")
        .ToString();
  };
  EXPECT_THAT(analyze("2026-01-01 06:00"), HasSubstr("read 5 of 5 segments"));
  EXPECT_THAT(analyze("2026-01-01 06:00"), HasSubstr("took 5 from the result cache"));
  connection.Query("INSERT INTO visits VALUES ('2026-01-06', 1, 1); CHECKPOINT");
  const std::string moved_on = analyze("2026-01-01 07:00");
  EXPECT_THAT(moved_on, HasSubstr("read 2 of 6 segments"));
  EXPECT_THAT(moved_on, HasSubstr("took 4 from the result cache"));
}

TEST(ResultCache, ColumnsThatWereNeverCommittedLeaveNoTrace) {
  Database database(":memory:", {"threads=1", "result_cache=4MB"});
  Connection connection = database.Connect();
  CreateVisits(connection);
  connection.Query(R"(
    BEGIN; ALTER TABLE visits ADD COLUMN w INTEGER DEFAULT 1; SELECT sum(w) FROM visits; ROLLBACK;
    ALTER TABLE visits ADD COLUMN other INTEGER DEFAULT 100)");
  EXPECT_EQ(connection.Query("SELECT sum(other) FROM visits").ToString(), "720000\n");
}

TEST(ResultCache, StaysWithinItsSize) {
  Database database(":memory:", {"threads=2", "result_cache=1MB"});
  Connection connection = database.Connect();
  CreateVisits(connection);
  for (int i = 0; i < 50; ++i) {
    connection.Query("SELECT site, ms, count(*) FROM visits WHERE ms <> ? GROUP BY ALL", {i});
  }
  EXPECT_EQ(connection
                .Query("SELECT used_bytes BETWEEN 900000 AND 1000000 FROM quern_memory() "
                       "WHERE scope = 'result_cache'")
                .ToString(),
            "true\n");
}

TEST(ResultCache, AnswersAreThoseWithoutItThroughEveryChange) {
  Database cached(":memory:", {"threads=2", "result_cache=4MB"});
  Database plain(":memory:", {"threads=1"});
  Connection with = cached.Connect();
  Connection without = plain.Connect();
  const auto both = [&](const std::string& sql) {
    EXPECT_EQ(with.Query(sql).ToString(), without.Query(sql).ToString()) << sql;
  };
  CreateVisits(with);
  CreateVisits(without);
  std::mt19937 random(7);
  const auto below = [&](unsigned bound) { return std::to_string(random() % bound); };
  const auto ask = [&] {
    both(
        "SELECT site, count(*), avg(ms), max(ms) FILTER (WHERE ms < 50), "
        "approx_count_distinct(ms) FROM visits WHERE ts >= TIMESTAMP '2026-01-01' + INTERVAL " +
        below(3) + " HOUR AND site <> " + below(2) + " GROUP BY site ORDER BY site");
    both("SELECT count(DISTINCT ms), sum(ms) FROM visits");
    both("SELECT min(ms), sum(ms) FROM visits WHERE site = 3");
  };
  for (int step = 0; step < 60; ++step) {
    const std::vector<std::string> changes = {
        "INSERT INTO visits VALUES (DATE '2026-01-01' + " + below(6) + ", " + below(9) + ", 5)",
        "DELETE FROM visits WHERE ms = " + below(100),
        "UPDATE visits SET site = 3 WHERE ms = " + below(100), "CHECKPOINT", "COMPACT"};
    both(changes[random() % changes.size()]);
    ask();
    both("BEGIN; DELETE FROM visits WHERE ms = " + below(100));
    ask();
    both("ROLLBACK");
  }
}

}  // namespace
}  // namespace quern::testing
