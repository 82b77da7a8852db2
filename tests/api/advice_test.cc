#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "quern/quern.hpp"

namespace quern {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

// Ten days of events, with few tenants and countries and many users.
void LoadVisits(Connection& connection) {
  connection.Query(R"(
      CREATE TABLE visits (ts TIMESTAMP NOT NULL, tenant INTEGER, "the ""country" VARCHAR,
                           user_id BIGINT, spend BIGINT) PARTITION BY day(ts);
      INSERT INTO visits SELECT TIMESTAMP '2026-01-01' + i * INTERVAL '40 seconds', i % 3,
                                'c' || i % 5, i * 7919 % 10007, i % 100 FROM range(21600) t(i);
      CHECKPOINT)");
}

constexpr std::string_view kCountriesOfTenant = R"(
    SELECT "the ""country", count(*), avg(spend), approx_count_distinct(user_id % 50) FROM visits
    WHERE tenant = 1 GROUP BY ALL ORDER BY 1)";
constexpr std::string_view kHoursOfDay =
    "SELECT hour(ts), max(spend) FROM visits WHERE ts >= '2026-01-03' GROUP BY ALL ORDER BY 1";

std::vector<std::string> AdvisedStatements(Connection& connection, std::string_view kind) {
  const Result advice =
      connection.Query("SELECT statement FROM quern_advice() WHERE kind = ?", {kind});
  std::vector<std::string> statements;
  for (size_t row = 0; row < advice.row_count(); ++row)
    statements.emplace_back(advice.Text(row, 0));
  return statements;
}

TEST(Advice, ItsRollupsServeTheQueriesThatWereAsked) {
  Database database;
  Connection connection = database.Connect();
  LoadVisits(connection);
  EXPECT_EQ(connection.Query("SELECT * FROM quern_advice()").row_count(), 0);

  const std::string countries = database.Connect().Query(kCountriesOfTenant).ToString();
  const std::string hours = connection.Query(kHoursOfDay).ToString();
  const Result advice = connection.Query(
      "SELECT sum(bytes), sum(saving), sum(queries) FROM quern_advice() WHERE kind = 'create'");
  EXPECT_GT(advice.Get<double>(0, 1), 0.95);
  EXPECT_EQ(advice.Get<int64_t>(0, 2), 2);
  for (const std::string& sql : AdvisedStatements(connection, "create")) connection.Query(sql);
  EXPECT_EQ(connection.Query("SELECT * FROM quern_advice()").ToString(), "");

  connection.Query("SET rollups_only = true");
  EXPECT_EQ(connection.Query(kCountriesOfTenant).ToString(), countries);
  EXPECT_EQ(connection.Query(kHoursOfDay).ToString(), hours);
}

TEST(Advice, ClustersTheEventsWhereARollupWouldSaveNothing) {
  Database database;
  Connection connection = database.Connect();
  LoadVisits(connection);
  connection.Prepare("SELECT user_id, sum(spend) FROM visits WHERE tenant = ? GROUP BY ALL")
      .Query({2});
  EXPECT_THAT(AdvisedStatements(connection, "create"), IsEmpty());
  const std::vector<std::string> statements = AdvisedStatements(connection, "cluster");
  ASSERT_THAT(statements, ElementsAre(R"(ALTER TABLE "visits" CLUSTER BY ("tenant"))"));
  connection.Query(statements[0]);
  EXPECT_THAT(AdvisedStatements(connection, "cluster"), IsEmpty());
}

TEST(Advice, NamesRollupsThatNoQueryUses) {
  Database database;
  Connection connection = database.Connect();
  LoadVisits(connection);
  connection.Query(R"(
      CREATE ROLLUP used AS SELECT CAST(ts AS DATE), tenant FROM visits GROUP BY ALL;
      CREATE ROLLUP named AS SELECT CAST(ts AS DATE), spend FROM visits GROUP BY ALL;
      CREATE ROLLUP idle AS SELECT CAST(ts AS DATE), user_id FROM visits GROUP BY ALL)");
  EXPECT_THAT(AdvisedStatements(connection, "drop"), IsEmpty());
  connection.Query("SELECT tenant, count(*) FROM visits GROUP BY ALL; SELECT * FROM named");
  EXPECT_THAT(AdvisedStatements(connection, "drop"), ElementsAre(R"(DROP ROLLUP "idle")"));
}

TEST(Advice, ForgetsQueriesOfColumnsThatAreGone) {
  Database database;
  Connection connection = database.Connect();
  LoadVisits(connection);
  connection.Query(kCountriesOfTenant);
  connection.Query(kHoursOfDay);
  connection.Query("ALTER TABLE visits DROP COLUMN tenant");
  EXPECT_THAT(AdvisedStatements(connection, "create"), ElementsAre(Not(HasSubstr("country"))));
}

}  // namespace
}  // namespace quern
