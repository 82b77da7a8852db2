// JSON and Arrow through the C++ API. tests/python/test_arrow.py checks Arrow against pyarrow.
#include "quern/arrow_abi.h"
#include "support/api_test.h"

namespace quern::testing {
namespace {

class ExchangeTest : public ApiTest {
 protected:
  ExchangeTest() { CreateHits(); }

  ArrowArrayStream* Arrow(std::string_view sql) {
    database_.Connect().Stream(sql).ToArrow(&stream_);
    return &stream_;
  }

  ArrowArrayStream stream_{};
};

TEST_F(ExchangeTest, JsonEventsAreAppendedWholeOrNotAtAll) {
  Appender appender = connection_.OpenAppender("hits");
  appender.AppendJson(R"({"Site": "a", "ts": 1767225600000})");
  appender.AppendJson(R"([{"ts": "2026-01-01T02:00:00+01:00", "bytes": null}])");
  EXPECT_FAILS(
      appender.AppendJson("{\"ts\": \"2026-01-01\"}\n{\"ts\": \"2026-01-01\", \"bytes\": 0.5}"),
      kData, "line 2, column \"bytes\"");
  EXPECT_FAILS(appender.AppendJson(R"({"ts": "2026-01-01", "cite": "a"})"), kData, "mean \"site\"");
  EXPECT_FAILS(appender.AppendJson("{}"), kData, "NOT NULL");
  EXPECT_EQ(appender.Commit().rows, 2);
  EXPECT_EQ(Rows("FROM hits ORDER BY ts"),
            "2026-01-01 00:00:00\ta\t7\n2026-01-01 01:00:00\tNULL\tNULL\n");
}

TEST_F(ExchangeTest, ADefaultThatVariesIsComputedForEachRow) {
  Rows("CREATE TABLE t (n INTEGER, r DOUBLE DEFAULT random())");
  Appender appender = connection_.OpenAppender("t");
  appender.AppendJson(R"({"n": 1} {"n": 2})");
  appender.AppendArrow(Arrow("SELECT range AS n FROM range(2)"));
  appender.Commit();
  EXPECT_EQ(Rows("SELECT count(DISTINCT r) FROM t"), "4\n");
}

TEST_F(ExchangeTest, TimesOfDayAreParametersAndResults) {
  const Result result = connection_.Query("SELECT ? + INTERVAL 2 HOUR", {TimeOfDay{23h}});
  EXPECT_EQ(result.column_type(0), TypeId::kTime);
  EXPECT_EQ(result.Get<TimeOfDay>(0, 0), TimeOfDay{1h});
  connection_.Query("CREATE TABLE waits (length INTERVAL)");
  connection_.Query("INSERT INTO waits VALUES (?)", {TimeOfDay{9h}});
  EXPECT_EQ(Rows("FROM waits"), "09:00:00\n");
}

TEST_F(ExchangeTest, EveryTypeCrossesArrowUnchanged) {
  const std::string_view query = R"(
      SELECT true AS a, -1::TINYINT AS b, 300::SMALLINT AS c, 70000::INTEGER AS d, 5000000000 AS e,
             '18446744073709551615'::UBIGINT AS f, 0.1::REAL AS g, 1e300 AS h, -1.25::DECIMAL(9,2) AS i,
             '1e30'::DECIMAL(38,1) AS j, 'é' AS k, '\xFF'::BLOB AS l, DATE '1960-01-01' AS m,
             TIMESTAMP '2026-01-31 08:00:00.25' AS n, INTERVAL '1 month 2 days 3 seconds' AS o,
             '80000000-0102-0304-0506-0708090a0b0c'::UUID AS p, '{"a":1}'::JSON AS q, [[1], [], NULL] AS r
      UNION ALL BY NAME SELECT false AS a ORDER BY a)";
  const Result expected = connection_.Query(query);
  expected.ToArrow(&stream_);
  connection_.RegisterArrow("given", &stream_);
  EXPECT_EQ(stream_.release, nullptr);
  const Result crossed = connection_.Query("FROM given");
  EXPECT_EQ(crossed.ToString(), expected.ToString());
  for (size_t c = 0; c < expected.column_count(); ++c) {
    EXPECT_EQ(crossed.column_type(c), expected.column_type(c)) << c;
  }
}

TEST_F(ExchangeTest, AStreamIsReadOnceAndAnOpenerAnyNumberOfTimes) {
  connection_.RegisterArrow("given", Arrow("FROM range(10000)"));
  EXPECT_FAILS(database_.Connect().Query("FROM given"), kInvalid, "given");
  EXPECT_EQ(Rows("SELECT sum(range) FROM given"), "49995000\n");
  EXPECT_FAILS(Rows("FROM given"), kInvalid, "only once");

  std::string query = "SELECT range AS n FROM range(3)";
  connection_.RegisterArrow(
      "given", [&](ArrowArrayStream* out) { database_.Connect().Query(query).ToArrow(out); });
  EXPECT_EQ(Rows("SELECT count(*) FROM given a JOIN given b ON a.n < b.n"), "3\n");
  query = "SELECT 'text' AS n";
  EXPECT_FAILS(Rows("FROM given"), kInvalid, "have changed");
  connection_.UnregisterArrow("GIVEN");
  EXPECT_FAILS(Rows("FROM given"), kInvalid, "given");
  EXPECT_FAILS(connection_.RegisterArrow("hits", Arrow("SELECT 1")), kInvalid, "already has");
  EXPECT_EQ(stream_.release, nullptr);
}

TEST_F(ExchangeTest, AStreamThatFailsHalfwayCannotBeCommitted) {
  Appender appender = connection_.OpenAppender("hits");
  EXPECT_FAILS(appender.AppendArrow(Arrow("SELECT 1 AS cite")), kInvalid, "no column \"cite\"");
  EXPECT_FAILS(appender.AppendArrow(Arrow(
                   "SELECT CASE WHEN range < 200000 THEN now() END AS ts FROM range(200001)")),
               kData, "NOT NULL");
  EXPECT_FAILS(appender.Commit(), kInvalid, "roll it back");
  appender.Rollback();
  appender.AppendArrow(Arrow("SELECT 'a' AS site, DATE '2026-01-01' AS ts"));
  appender.Commit();
  EXPECT_EQ(Rows("FROM hits"), "2026-01-01 00:00:00\ta\t7\n");
}

}  // namespace
}  // namespace quern::testing
