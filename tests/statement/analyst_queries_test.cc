// The queries of analyst_queries.sql, over time whose events are gone. The oracle is a database
// that has all of the events and no rollup.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "quern/quern.hpp"

namespace quern {
namespace {

using ::testing::HasSubstr;

constexpr std::string_view kAnalystTables = R"(
  CREATE TABLE events (ts TIMESTAMP NOT NULL, person BIGINT, event VARCHAR, country VARCHAR,
    tags VARCHAR[], revenue DECIMAL(10,2), millis INTEGER, bytes BIGINT NOT NULL, props JSON)
    PARTITION BY week(ts);
  INSERT INTO events
  SELECT TIMESTAMP '2026-02-20' + to_seconds(i * 2311), CASE WHEN i % 97 > 0 THEN i * i % 41 + i // 50 END,
    ['view', 'view', 'search', 'buy', NULL][1 + i * 7 % 11 % 5], ['NO', 'IN', 'BR'][1 + i % 7 % 3],
    [['a'], ['a', 'b'], ['c', 'c'], []][1 + i % 13 % 4],
    CASE WHEN i % 3 = 0 THEN CAST(i * 37 % 900 AS DECIMAL(10,2)) * 0.25 END,
    CASE WHEN i % 17 > 0 THEN i * 31 % 700 END, i * 1009 % 5000,
    json_object('browser', ['fox', 'owl'][1 + i % 2])
  FROM range(1500) t(i);
  CREATE TABLE countries AS FROM (VALUES
    ('NO', 'Europe', 0.09, DATE '2026-03-01'), ('BR', 'America', 0.18, DATE '2026-03-10'),
    ('FR', 'Europe', 1.00, NULL)) c(country, region, rate, launch))";

constexpr std::string_view kAnalystRollups = R"(
  CREATE ROLLUP hourly AS
  SELECT date_trunc('hour', ts) AS hour, event, country, tags, count(DISTINCT person) AS people,
    avg(revenue) AS revenue, avg(millis) AS millis, max(millis) AS worst, sum(bytes) AS bytes,
    count(*) FILTER (WHERE millis <= 100) AS quick, sum(CASE WHEN millis > 600 THEN 1 ELSE 0 END) AS slow
  FROM events GROUP BY ALL;
  CREATE ROLLUP people AS
  SELECT CAST(ts AS DATE) AS day, person, count(*) FILTER (WHERE event = 'buy') AS buys,
    sum(CASE WHEN event = 'buy' THEN revenue END) AS spent, min(millis) AS best
  FROM events GROUP BY ALL;
  CREATE ROLLUP searches AS
  SELECT CAST(ts AS DATE) AS day, max(bytes) AS largest FROM events WHERE event = 'search' GROUP BY ALL;
  ALTER TABLE events DROP EVENTS BEFORE TIMESTAMP '2026-03-23')";

struct AnalystQuery {
  std::string sql;
  bool is_refused;
};

// Queries are paragraphs. Those after the line "-- Refused" must be.
std::vector<AnalystQuery> ReadAnalystQueries() {
  std::ifstream file(QUERN_SOURCE_DIR "/tests/statement/analyst_queries.sql");
  std::vector<AnalystQuery> queries;
  bool is_refused = false;
  bool continues = false;
  for (std::string line; std::getline(file, line);) {
    is_refused |= line == "-- Refused";
    const bool is_sql = !line.empty() && !line.starts_with("--");
    if (is_sql && !continues) queries.push_back({"", is_refused});
    if (is_sql) queries.back().sql += line + "\n";
    continues = is_sql;
  }
  return queries;
}

// Sorted, and with floats cut to 12 digits, since sums of them may round differently.
std::vector<std::string> ComparableRows(const Result& result) {
  std::vector<std::string> rows(result.row_count());
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t column = 0; column < result.column_count(); ++column) {
      std::ostringstream text;
      text.precision(12);
      if (result.column_type(column) == TypeId::kDouble && !result.IsNull(row, column)) {
        text << std::stod(std::string(result.Text(row, column)));
      } else {
        text << result.Text(row, column);
      }
      rows[row] += text.str() + "|";
    }
  }
  std::ranges::sort(rows);
  return rows;
}

class AnalystQueries : public ::testing::Test {
 protected:
  AnalystQueries() {
    oracle_.Query(kAnalystTables);
    connection_.Query(kAnalystTables);
    connection_.Query(kAnalystRollups);
  }

  // Empty if the query is answered.
  std::string RefusalOf(const std::string& sql) {
    try {
      EXPECT_EQ(ComparableRows(connection_.Query(sql)), ComparableRows(oracle_.Query(sql))) << sql;
      return "";
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kNotAnswerable) << sql << error.what();
      return error.what();
    }
  }

  Database with_events_{":memory:", {"threads=1"}};
  Database database_{":memory:", {"threads=1"}};
  Connection oracle_ = with_events_.Connect();
  Connection connection_ = database_.Connect();
};

TEST_F(AnalystQueries, GetTheAnswersOfTheEvents) {
  const std::vector<AnalystQuery> queries = ReadAnalystQueries();
  ASSERT_GT(queries.size(), 100);
  for (const auto& [sql, is_refused] : queries) {
    const std::string refusal = RefusalOf(sql);
    EXPECT_EQ(!refusal.empty(), is_refused) << sql << refusal;
  }
}

TEST_F(AnalystQueries, BoundsAreLookedAtAnewEachTimeAStatementRuns) {
  const std::string sql = "SELECT count(*) FROM events WHERE ts >= (SELECT since FROM settings)";
  for (Connection* each : {&oracle_, &connection_})
    each->Query("CREATE TABLE settings (since TIMESTAMP)");
  for (const std::string since : {"03-01 10:00", "03-02 10:30", "03-05 00:00", "03-24 10:30"}) {
    for (Connection* each : {&oracle_, &connection_}) {
      each->Query("DELETE FROM settings; INSERT INTO settings VALUES ('2026-" + since + "')");
    }
    EXPECT_EQ(RefusalOf(sql).empty(), since != "03-02 10:30") << since;
  }
}

TEST_F(AnalystQueries, TheStatementInARefusalServesTheQueryFromThenOn) {
  for (const std::string select : {
           "SELECT props->>'browser', count(*) FROM events WHERE true",
           "SELECT country, min(revenue), approx_count_distinct(event || person) FROM events WHERE "
           "true",
           "SELECT count(*) FILTER (WHERE bytes > 2000), count(DISTINCT bytes) FROM events WHERE "
           "true",
           "SELECT time_bucket(INTERVAL 5 MINUTE, ts), sum(revenue) FROM events WHERE true",
           "SELECT person, median(millis) FROM events WHERE country = 'NO'",
       }) {
    const std::string refusal = RefusalOf(select + " GROUP BY ALL");
    ASSERT_THAT(refusal, HasSubstr("CREATE OR REPLACE ROLLUP")) << select;
    connection_.Query(refusal.substr(refusal.find("CREATE OR REPLACE ROLLUP")));
    connection_.Query("SET rollups_only = true");
    EXPECT_EQ(RefusalOf(select + " AND ts >= '2026-03-23' GROUP BY ALL"), "") << refusal;
    connection_.Query("RESET rollups_only");
  }
}

}  // namespace
}  // namespace quern
