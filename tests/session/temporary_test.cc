// Temporary tables, views and macros, which only their connection sees.
#include <gmock/gmock.h>

#include "quern/tasks.hpp"
#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

int64_t Number(Connection& connection, std::string_view sql) {
  return connection.Query(sql).Get<int64_t>(0, 0);
}

class Temporary : public ApiTest {
 protected:
  Temporary() { connection_.Query("CREATE TABLE t AS SELECT 1 AS n"); }

  int64_t Own(std::string_view sql) { return Number(connection_, sql); }
};

TEST_F(Temporary, HidesTheStoredTableFromItsConnectionAlone) {
  Connection other = database_.Connect();
  Statement prepared = connection_.Prepare("SELECT sum(n) FROM t");
  for (int run = 0; run < 3; ++run) EXPECT_EQ(prepared.Query().Get<int64_t>(0, 0), 1);
  connection_.Query("CREATE VIEW v AS FROM t; CREATE TEMP TABLE t AS SELECT n + 1 AS n FROM t");
  EXPECT_EQ(prepared.Query().Get<int64_t>(0, 0), 2);
  EXPECT_EQ(Number(other, "SELECT sum(n) FROM t"), 1);
  EXPECT_EQ(Own("SELECT a.n * 100 + b.n * 10 + v.n FROM temp.t a, main.t b, v"), 211);

  connection_.Query("UPDATE main.t SET n = 7 WHERE n + 1 IN (FROM t); INSERT INTO t FROM main.t");
  EXPECT_EQ(Own("SELECT sum(n) FROM t"), 9);
  connection_.Query("DROP TABLE t");
  EXPECT_EQ(prepared.Query().Get<int64_t>(0, 0), 7);
  EXPECT_FAILS(connection_.Query("DROP TABLE temp.t"), kInvalid, "no table");
}

TEST_F(Temporary, TakesEveryChangeOnAReadOnlyDatabase) {
  const ScratchFolder folder;
  Database("db").Connect().Query("CREATE TABLE t AS FROM range(5) r(n)");
  Database database("db", {"read_only=true"});
  Connection reader = database.Connect();
  reader.Query(R"(
      CREATE TEMP TABLE mine AS FROM t;
      ALTER TABLE mine ADD COLUMN m INTEGER DEFAULT 1;
      UPDATE mine SET m = t.n FROM t WHERE t.n = mine.n + 1;
      DELETE FROM mine USING t WHERE mine.n = t.n - 4;
      CREATE TEMP MACRO twice(x) AS 2 * x;
      CREATE TEMP VIEW doubled AS SELECT twice(m) AS m FROM mine)");
  Appender appender = reader.OpenAppender("mine");
  appender.AppendRow({0, 100});
  appender.Commit();
  EXPECT_EQ(Number(reader, "SELECT sum(m) FROM doubled"), 2 * (2 + 3 + 4 + 1 + 100));
  EXPECT_FAILS(reader.Query("INSERT INTO t FROM t"), kInvalid, "read_only");
  EXPECT_FAILS(database.Connect().Query("FROM mine"), kInvalid, "no table");
  EXPECT_FAILS(database.Connect().Query("SELECT twice(1)"), kInvalid, "no function");
}

TEST_F(Temporary, CommitsAndRollsBackWithTheTransaction) {
  connection_.Query("BEGIN; CREATE TEMP TABLE a AS FROM t; INSERT INTO t FROM a; ROLLBACK");
  EXPECT_FAILS(connection_.Query("FROM a"), kInvalid, "no table");
  connection_.Query("BEGIN; CREATE TEMP TABLE a AS FROM t; INSERT INTO t FROM a; COMMIT");
  EXPECT_EQ(Own("SELECT count(*) FROM a, t"), 2);

  connection_.Query("BEGIN; DELETE FROM a; DELETE FROM t");
  database_.Connect().Query("DELETE FROM t");
  EXPECT_FAILS(connection_.Query("COMMIT"), kConflict, "");
  EXPECT_EQ(Own("SELECT count(*) FROM a"), 1);
}

TEST_F(Temporary, IsListedAndNeverNamedByWhatIsStored) {
  connection_.Query("CREATE TEMP TABLE a (n INTEGER); CREATE TEMP MACRO one() AS 1");
  EXPECT_EQ(Own("SELECT count(*) FROM information_schema.columns WHERE table_schema = 'temp'"), 1);
  EXPECT_EQ(connection_.Query("DESCRIBE a").Text(0, 1), "INTEGER");
  EXPECT_THAT(std::string(connection_.Query("SHOW CREATE TABLE a").Text(0, 0)),
              ::testing::StartsWith("CREATE TEMP TABLE a"));
  EXPECT_FAILS(connection_.Query("CREATE VIEW v AS FROM a"), kInvalid, "temporary");
  EXPECT_FAILS(connection_.Query("CREATE VIEW v AS SELECT one()"), kInvalid, "no function");
  EXPECT_FAILS(connection_.Query("CREATE ROLLUP r AS SELECT count(*) FROM a"), kInvalid,
               "temporary");
  EXPECT_FAILS(SplitQuery(connection_, "FROM t, a", {}, 2), kUnsupported, "temporary");
  EXPECT_FAILS(SplitQuery(connection_, "SELECT one() FROM t", {}, 2), kUnsupported, "temporary");
}

TEST_F(Temporary, CountsAgainstTheMemoryLimitUntilItsConnectionEnds) {
  const auto used = [&] {
    return Own("SELECT used_bytes FROM quern_memory() WHERE scope = 'database'");
  };
  const int64_t before = used();
  {
    Connection other = database_.Connect({"memory_limit=8MB"});
    other.Query("CREATE TEMP TABLE a AS SELECT random() FROM range(30000)");
    EXPECT_GT(used(), before + 200'000);
    EXPECT_FAILS(other.Query("CREATE TEMP TABLE b AS SELECT random() FROM range(2000000)"), kLimit,
                 "memory");
  }
  EXPECT_LT(used(), before + 100'000);
}

TEST_F(Temporary, OutlastsItsConnectionForAStreamButNotTheDatabase) {
  std::optional<Connection> other = database_.Connect();
  other->Query("CREATE TEMP TABLE a AS FROM range(10)");
  ResultStream stream = other->Stream("FROM a");
  other.reset();
  EXPECT_EQ(stream.Next().value().row_count(), 10);
  connection_.Query("BEGIN; CREATE TEMP TABLE a AS FROM t");
  database_.Close();
  EXPECT_FAILS(connection_.Query("FROM a"), kInvalid, "closed");
}

}  // namespace
}  // namespace quern::testing
