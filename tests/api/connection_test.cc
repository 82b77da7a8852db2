#include <fstream>

#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

using ConnectionTest = ApiTest;

TEST_F(ConnectionTest, AScriptGivesItsLastResultAndStopsAtItsFirstError) {
  EXPECT_EQ(Rows("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1); SELECT n + 1 FROM t"),
            "2\n");
  EXPECT_FAILS(Rows("INSERT INTO t VALUES (2); SELECT m FROM t; INSERT INTO t VALUES (4)"),
               kInvalid, "\"m\"");
  EXPECT_EQ(Rows("SELECT sum(n) FROM t"), "3\n");
  EXPECT_EQ(connection_.Query(" -- Nothing.").column_count(), 0);
}

TEST_F(ConnectionTest, CopyFromReadsTheGivenBytesAndNoFile) {
  Connection confined = database_.Connect({"file_access=false"});
  confined.Query("CREATE TABLE t (n INTEGER, s VARCHAR)");
  EXPECT_EQ(confined.CopyFrom("COPY t FROM STDIN", "s,n\na,1\nb,2\n").Text(0, 0), "2");
  EXPECT_THROW(confined.CopyFrom("COPY t FROM STDIN", "s,n\nc,many\n"), Error);
  EXPECT_THROW(confined.CopyFrom("COPY t FROM 'other.csv'", "s,n\nd,4\n"), Error);
  EXPECT_THROW(confined.Query("COPY t FROM STDIN"), Error);
  EXPECT_EQ(Rows("FROM t ORDER BY n"), "1\ta\n2\tb\n");
}

TEST_F(ConnectionTest, ParametersOfEveryKindComeBackUnchanged) {
  EXPECT_EQ(Rows("SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?, ?",
                 {std::nullopt, true, -5, UINT64_MAX, 0.1, "it's", Blob{"\xff"}, kNewYear,
                  kNewYear + 250ms, Interval{.months = 1, .days = 2}}),
            "NULL\ttrue\t-5\t18446744073709551615\t0.1\tit's\t\\xFF\t2026-01-01\t"
            "2026-01-01 00:00:00.25\t1 month 2 days\n");
}

TEST_F(ConnectionTest, ParametersAreCheckedAndNeverReadAsSql) {
  EXPECT_EQ(Rows("SELECT $2 || $1", {"'; DROP TABLE t; --", "x"}), "x'; DROP TABLE t; --\n");
  EXPECT_FAILS(Rows("SELECT ?, ?", {1}), kInvalid, "2 parameters");
  EXPECT_FAILS(Rows("SELECT ?; SELECT 2", {1}), kInvalid, "one statement");
  EXPECT_FAILS(Rows("SELECT ?", {"\xff"}), kData, "UTF-8");
  EXPECT_FAILS(Rows("SELECT ?", {Timestamp::max()}), kData, "range");
}

TEST_F(ConnectionTest, APreparedStatementSeesTheTablesAsTheyAreOnEachRun) {
  Rows("CREATE TABLE t (n INTEGER)");
  Statement insert = connection_.Prepare("INSERT INTO t (n) VALUES (?)");
  Statement select = connection_.Prepare("SELECT * FROM t WHERE n >= $1 ORDER BY n");
  EXPECT_EQ(select.parameter_count(), 1);
  for (int n = 0; n < 3; ++n) EXPECT_TRUE(insert.Query({n}).is_write_report());
  EXPECT_EQ(select.Query({1}).ToString(), "1\n2\n");
  Rows("ALTER TABLE t ADD COLUMN tag VARCHAR DEFAULT 'new'");
  EXPECT_EQ(select.Query({"2"}).ToString(), "2\tnew\n");
}

TEST_F(ConnectionTest, TablesAndRollupsAreMadeFromValues) {
  const std::string odd = "a\"b; c";
  connection_.CreateTable({.name = odd,
                           .columns = {{"ts", TypeId::kTimestamp},
                                       {odd, TypeId::kVarchar},
                                       {"price", Type::Decimal(9, 2), true}},
                           .time_column = "ts",
                           .cluster_by = {odd},
                           .keep_events = false});
  connection_.CreateRollup({.name = "hourly",
                            .table = odd,
                            .bucket = "hour",
                            .keys = {odd},
                            .measures = {{"n", "count"}, {"total", "sum", "price"}},
                            .retention = "1 year"});
  Appender appender = connection_.OpenAppender(odd);
  appender.AppendRow({kNewYear + 1s, "tea", "1.25"});
  appender.AppendRow({kNewYear + 2s, "tea", 2});
  appender.Commit();
  EXPECT_EQ(Rows("SELECT * FROM hourly"), "2026-01-01 00:00:00\ttea\t2\t3.25\n");
}

TEST_F(ConnectionTest, ATransactionReadsItsSnapshotAndItsOwnWrites) {
  Rows("CREATE TABLE t (n INTEGER); BEGIN; INSERT INTO t VALUES (1)");
  Connection other = database_.Connect();
  EXPECT_EQ(other.Query("INSERT INTO t VALUES (10); SELECT sum(n) FROM t").ToString(), "10\n");
  EXPECT_TRUE(connection_.in_transaction());
  EXPECT_EQ(Rows("SELECT sum(n) FROM t"), "1\n");
  EXPECT_EQ(Rows("COMMIT; SELECT sum(n) FROM t"), "11\n");
  EXPECT_FALSE(connection_.in_transaction());
}

TEST_F(ConnectionTest, DestroyingAConnectionRollsBack) {
  Rows("CREATE TABLE t (n INTEGER)");
  database_.Connect().Query("BEGIN; INSERT INTO t VALUES (1)");
  EXPECT_EQ(Rows("SELECT count(*) FROM t"), "0\n");
}

TEST_F(ConnectionTest, TheClockIsTheHosts) {
  EXPECT_EQ(Rows("SELECT now()"), "2026-01-01 12:00:00\n");
}

TEST_F(ConnectionTest, DatabasesInMemoryAreApart) {
  Rows("CREATE TABLE t (n INTEGER)");
  EXPECT_FAILS(Database().Connect().Query("SELECT * FROM t"), kInvalid, "\"t\"");
}

TEST_F(ConnectionTest, AfterCloseResultsLastAndOtherHandlesRefuse) {
  Rows("CREATE TABLE t AS SELECT 'row ' || i AS s FROM range(5000) r(i); CHECKPOINT; BEGIN");
  const Result result = connection_.Query("SELECT s FROM t");
  Statement statement = connection_.Prepare("SELECT 1");
  ResultStream stream = connection_.Stream("SELECT s FROM t");
  ASSERT_TRUE(stream.Next());
  Appender appender = connection_.OpenAppender("t");
  appender.AppendColumns({std::vector<std::string>{"more"}});

  database_.Close();
  EXPECT_EQ(result.Get<std::string_view>(4999, 0), "row 4999");
  EXPECT_FALSE(connection_.in_transaction());
  EXPECT_FAILS(Rows("SELECT 1"), kInvalid, "closed");
  EXPECT_FAILS(statement.Query(), kInvalid, "closed");
  EXPECT_FAILS(stream.Next(), kInvalid, "closed");
  EXPECT_FAILS(appender.AppendRow({"late"}), kInvalid, "closed");
  EXPECT_FAILS(appender.Commit(), kInvalid, "closed");
  EXPECT_FAILS(database_.Connect(), kInvalid, "closed");
  database_.Close();
}

TEST_F(ConnectionTest, WrongOptionsSayWhatWouldWork) {
  EXPECT_FAILS(Database(":memory:", {"thread=2"}), kInvalid, "\"threads\"");
  EXPECT_FAILS(Database(":memory:", {"threads=0"}), kInvalid, "from 1 to");
  EXPECT_FAILS(Database(":memory:", {"memory_limit=lots"}), kInvalid, "512MB");
  EXPECT_FAILS(Database(":memory:", {"sync"}), kInvalid, "key=value");
  EXPECT_FAILS(database_.Connect({"timeout=5"}), kInvalid, "5s");
}

TEST_F(ConnectionTest, WithoutFileAccessNoStatementTouchesAFile) {
  const ScratchFolder folder;
  std::ofstream("in.csv") << "n\n1\n";
  Rows("CREATE TABLE t (n INTEGER); CREATE VIEW v AS SELECT * FROM 'in.csv'");
  Connection fenced = database_.Connect({"file_access=false"});
  for (const char* sql :
       {"SELECT * FROM 'in.csv'", "SELECT * FROM read_csv('in.csv')", "SELECT * FROM v",
        "SELECT * FROM read_json('in.csv')", "DESCRIBE SELECT * FROM 'in.csv'",
        "COPY t FROM 'in.csv'", "COPY t TO 'out.csv'", "BACKUP TO 'out'"}) {
    EXPECT_FAILS(fenced.Query(sql), kInvalid, "file_access") << sql;
  }
  EXPECT_FAILS(fenced.Query("SET file_access = true"), kInvalid, "no setting");
  EXPECT_FALSE(std::filesystem::exists("out.csv") || std::filesystem::exists("out"));
  EXPECT_EQ(Rows("SELECT * FROM v"), "1\n");
}

// With one thread a write reads the clock both before and after its commit.
TEST(CancelledWrite, FailsOnlyIfItChangedNothing) {
  std::optional<Connection> connection;
  int readings_left = -1;
  Database database(":memory:", {"threads=1"}, [&] {
    if (readings_left-- == 0) connection->Cancel();
    return Timestamp(kNewYear);
  });
  connection = database.Connect();
  connection->Query("CREATE TABLE t (day DATE) PARTITION BY day(day) WITH (retention = '1 day')");
  int64_t acknowledged = 0;
  for (int reading = 0; reading < 8; ++reading) {
    readings_left = reading;
    const auto insert = [&] { connection->Query("INSERT INTO t VALUES ('2026-01-01')"); };
    acknowledged += FailsWith(insert, ErrorCode::kCancelled, "cancelled") ? 0 : 1;
    readings_left = -1;
    ASSERT_EQ(connection->Query("SELECT count(*) FROM t").Get<int64_t>(0, 0), acknowledged);
  }
  EXPECT_LT(acknowledged, 8);
}

TEST_F(ConnectionTest, AStatementEndsAtASemicolonOutsideQuotesAndComments) {
  EXPECT_EQ(StatementLength("SELECT ';'; SELECT 2;"), 11);
  EXPECT_EQ(StatementLength("SELECT 1 -- ;"), 0);
}

}  // namespace
}  // namespace quern::testing
