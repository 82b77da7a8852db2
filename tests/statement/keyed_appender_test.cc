// Appenders for tables with a primary key.
#include <numeric>

#include "support/api_test.h"

namespace quern::testing {
namespace {

class KeyedAppenderTest : public ApiTest {
 protected:
  void Create(const std::string& on_conflict) {
    connection_.CreateTable({.name = "usage",
                             .columns = {{"id", TypeId::kBigInt}, {"units", TypeId::kBigInt}},
                             .primary_key = {"id"},
                             .on_conflict = on_conflict});
  }

  static std::string CountsOf(const CommitReport& report) {
    return std::to_string(report.rows) + " " + std::to_string(report.duplicates) + " " +
           std::to_string(report.replaced);
  }
};

TEST_F(KeyedAppenderTest, CountsDuplicatesThatOthersCommitMeanwhile) {
  Create("ignore");
  Appender slow = connection_.OpenAppender("usage");
  Appender quick = connection_.OpenAppender("usage");
  std::vector<int64_t> ids(5000);
  std::iota(ids.begin(), ids.end(), 0);
  slow.AppendColumns({ids, ids});
  slow.AppendJson(R"({"id": 7, "units": -1})");
  quick.AppendRow({3, -3});
  quick.AppendRow({3, -4});
  EXPECT_EQ(CountsOf(quick.Commit()), "2 1 0");
  EXPECT_EQ(CountsOf(slow.Commit()), "5001 2 0");
  EXPECT_EQ(Rows("SELECT count(*), min(units) FROM usage"), "5000\t-3\n");
}

TEST_F(KeyedAppenderTest, ReplacesInTheOrderOfCommits) {
  Create("replace");
  Appender appender = connection_.OpenAppender("usage");
  for (int units = 0; units < 3; ++units) {
    appender.AppendRow({1, units});
    EXPECT_EQ(CountsOf(appender.Commit()), units == 0 ? "1 0 0" : "1 0 1");
  }
  EXPECT_EQ(Rows("FROM usage"), "1\t2\n");
}

TEST_F(KeyedAppenderTest, ARepeatedCommitIsNoDuplicateKey) {
  Create("");
  Appender appender = connection_.OpenAppender("usage");
  for (const bool is_first : {true, false}) {
    appender.AppendRow({1, 1});
    EXPECT_EQ(appender.Commit({{"feed", 1}}).applied, is_first);
  }
  appender.AppendRow({2, 1});
  appender.AppendRow({1, 1});
  EXPECT_FAILS(appender.Commit({{"feed", 2}}), kData, R"(duplicate key "id" = 1)");
  EXPECT_EQ(Rows("SELECT count(*) FROM usage"), "1\n");
}

TEST_F(KeyedAppenderTest, TakesAKeyThatWasFreedAfterItBegan) {
  Create("");
  Rows("INSERT INTO usage VALUES (1, 1)");
  Appender appender = connection_.OpenAppender("usage");
  const std::vector<int64_t> one = {1};
  appender.AppendColumns({one, one});
  Rows("DELETE FROM usage");
  EXPECT_EQ(CountsOf(appender.Commit()), "1 0 0");
}

TEST(KeyedLoadTest, ManyChunksStayWithinTheMemoryLimit) {
  Database database(":memory:", {"threads=2", "memory_limit=16MB"});
  Connection connection = database.Connect();
  connection.Query(
      "CREATE TABLE t (id BIGINT PRIMARY KEY, n BIGINT) WITH (on_conflict = 'ignore')");
  EXPECT_EQ(
      connection.Query("INSERT INTO t SELECT i % 70000, i FROM range(100000) t(i)").ToString(),
      "100000\t0\t30000\t0\n");
  EXPECT_EQ(connection.Query("SELECT count(*), max(n) FROM t").ToString(), "70000\t69999\n");
}

}  // namespace
}  // namespace quern::testing
