#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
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

TEST(Advice, ReplacesSketchesThatAreOnlyAFallback) {
  Database database;
  Connection connection = database.Connect();
  LoadVisits(connection);
  connection.Query(R"(CREATE ROLLUP coarse AS
      SELECT ts::DATE AS day, kll_sketch(user_id), frequent_sketch(spend) FROM visits GROUP BY ALL)");
  const char* sql = "SELECT approx_quantile(user_id, 0.99), approx_top_k(spend, 2) FROM visits";
  const std::string answer = connection.Query(sql).ToString();
  const std::vector<std::string> statements = AdvisedStatements(connection, "create");
  ASSERT_THAT(statements, ElementsAre(HasSubstr("histogram_sketch")));
  connection.Query(statements[0]);
  connection.Query("DROP ROLLUP coarse; SET rollups_only = true");
  EXPECT_EQ(connection.Query(sql).ToString(), answer);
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

class AutoRollupsTest : public ::testing::Test {
 protected:
  AutoRollupsTest() { LoadVisits(connection_); }

  std::string Text(std::string_view sql) { return connection_.Query(sql).ToString(); }
  int64_t RollupCount() {
    return connection_.Query("SELECT count(*) FROM quern_rollups()").Get<int64_t>(0, 0);
  }
  void AskOften(std::string_view sql, int times = 3) {
    for (int i = 0; i < times; ++i) connection_.Query(sql);
    connection_.Query("CHECKPOINT");
  }

  Database database_{":memory:", {"threads=1", "auto_rollups=1MB"}};
  Connection connection_ = database_.Connect();
};

TEST_F(AutoRollupsTest, ServeWhatIsAskedOftenAndGoWhenItIsNot) {
  const std::string hours = Text(kHoursOfDay);
  connection_.Query("CHECKPOINT");
  EXPECT_EQ(RollupCount(), 0);
  AskOften(kHoursOfDay);
  EXPECT_THAT(Text("EXPLAIN " + std::string(kHoursOfDay)), HasSubstr("quern_auto_visits_by_hour"));
  EXPECT_EQ(Text(kHoursOfDay), hours);
  AskOften("SELECT ts FROM visits WHERE ts < '2026-01-01 00:01:00'", 1000);
  EXPECT_EQ(RollupCount(), 0);
}

TEST_F(AutoRollupsTest, NeverOutliveTheEvents) {
  AskOften(kHoursOfDay);
  connection_.Query("ALTER TABLE visits DROP EVENTS BEFORE TIMESTAMP '2026-01-10'");
  EXPECT_EQ(RollupCount(), 1);
  EXPECT_EQ(connection_.Query("SELECT count(*) FROM visits").Get<int64_t>(0, 0), 2160);
  EXPECT_THROW(connection_.Query("ALTER TABLE visits SET (keep_events = false)"), Error);
  connection_.Query("SET rollups_only = true");
  EXPECT_THROW(connection_.Query(kHoursOfDay), Error);
}

TEST_F(AutoRollupsTest, GiveWayToChanges) {
  AskOften(kHoursOfDay);
  connection_.Query("ALTER TABLE visits DROP COLUMN spend");
  EXPECT_EQ(RollupCount(), 0);

  Connection writer = database_.Connect();
  writer.Query("BEGIN; DELETE FROM visits WHERE user_id < 5000");
  const std::string count = "SELECT count(*) FROM visits";
  const std::string left = writer.Query(count).ToString();
  AskOften(count);
  EXPECT_EQ(RollupCount(), 1);
  writer.Query("COMMIT");
  EXPECT_EQ(Text(count), left);
}

TEST_F(AutoRollupsTest, StoreNothingThatCouldFailAWrite) {
  AskOften("SELECT sum(spend * 1000) FROM visits");
  connection_.Query("INSERT INTO visits (ts, spend) VALUES ('2026-01-01', 9000000000000000000)");
  EXPECT_EQ(RollupCount(), 0);
}

TEST_F(AutoRollupsTest, AreDroppedWhenTheyOutgrowTheBudget) {
  AskOften("SELECT min(\"the \"\"country\") FROM visits GROUP BY tenant");
  EXPECT_EQ(RollupCount(), 1);
  std::mt19937 random(1);
  Statement insert = connection_.Prepare("INSERT INTO visits VALUES ('2026-01-01', ?, ?, 0, 0)");
  for (int tenant = 10; tenant < 30; ++tenant) {
    std::string noise(100'000, ' ');
    for (char& c : noise) c = static_cast<char>(' ' + random() % 90);
    insert.Query({tenant, noise});
  }
  connection_.Query("CHECKPOINT");
  EXPECT_EQ(RollupCount(), 0);
}

}  // namespace
}  // namespace quern
