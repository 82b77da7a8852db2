#include <future>
#include <latch>
#include <thread>

#include "support/api_test.h"

namespace quern::testing {
namespace {

constexpr std::string_view kEndless = "SELECT max(i % 7) FROM range(1000000000000000) r(i)";

class ServingTest : public ApiTest {
 protected:
  void AwaitRunning(std::string_view sql) {
    while (Rows("SELECT count(*) FROM quern_queries() WHERE state = 'running' AND sql = ?",
                {sql}) == "0\n") {
      std::this_thread::yield();
    }
  }
};

TEST_F(ServingTest, AnotherThreadCancelsJustTheRunningStatement) {
  Connection worker = database_.Connect();
  auto query = std::async(std::launch::async, [&] { worker.Query(kEndless); });
  AwaitRunning(kEndless);
  worker.Cancel();
  EXPECT_FAILS(query.get(), kCancelled, "cancelled");
  worker.Cancel();
  EXPECT_EQ(worker.Query("SELECT 1").ToString(), "1\n");
  EXPECT_EQ(Rows("SELECT state, error FROM quern_queries() WHERE sql = ?", {kEndless}),
            "failed\tthe statement was cancelled\n");
}

TEST_F(ServingTest, AStreamIsCancelledBetweenItsPieces) {
  ResultStream stream = connection_.Stream("SELECT * FROM range(1000000000)");
  ASSERT_TRUE(stream.Next());
  connection_.Cancel();
  EXPECT_FAILS(stream.Next(), kCancelled, "cancelled");
}

TEST_F(ServingTest, AWriteThatRunsOutOfTimeLeavesNothing) {
  Rows("CREATE TABLE t (n BIGINT); SET timeout = '20ms'");
  EXPECT_FAILS(Rows("INSERT INTO t SELECT * FROM range(1000000000000)"), kCancelled, "timeout");
  EXPECT_EQ(Rows("RESET timeout; SELECT count(*) FROM t"), "0\n");
}

TEST_F(ServingTest, ProgressIsReportedOnTheCallersThread) {
  std::vector<uint64_t> reports;
  connection_.OnProgress(
      [&, caller = std::this_thread::get_id()](uint64_t read, uint64_t expected) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        EXPECT_EQ(expected, 1'000'000'000'000'000);
        reports.push_back(read);
        if (reports.size() == 2) connection_.Cancel();
      });
  EXPECT_FAILS(Rows(kEndless), kCancelled, "cancelled");
  ASSERT_EQ(reports.size(), 2);
  EXPECT_LT(reports[0], reports[1]);
}

TEST_F(ServingTest, AReadOnlyConnectionChangesNothing) {
  CreateHits();
  Connection reader = database_.Connect({"read_only=true"});
  for (const char* sql :
       {"INSERT INTO hits (ts) VALUES (now())", "DELETE FROM hits", "UPDATE hits SET bytes = 1",
        "CREATE TABLE t (n INTEGER)", "CREATE VIEW v AS SELECT 1", "DROP ROLLUP hits_hourly",
        "DROP TABLE hits", "ALTER TABLE hits RENAME TO misses", "COPY hits FROM 'hits.csv'",
        "MERGE INTO hits USING (SELECT 1) s ON true WHEN MATCHED THEN DELETE", "CHECKPOINT",
        "COMPACT", "BEGIN; COMMIT WITH (source = 'feed', position = 1)"}) {
    EXPECT_FAILS(reader.Query(sql), kInvalid, "read_only") << sql;
  }
  reader.Query("ROLLBACK");
  EXPECT_FAILS(reader.OpenAppender("hits"), kInvalid, "read_only");
  EXPECT_FAILS(reader.Query("SET read_only = false"), kInvalid, "no setting");
  EXPECT_EQ(reader.Query("SELECT count(*) FROM hits").ToString(), "0\n");
}

TEST_F(ServingTest, AConnectionKeepsWithinItsOwnMemory) {
  constexpr std::string_view kLarge = "SELECT * FROM range(1000000)";
  Connection small = database_.Connect({"memory_limit=2MB"});
  EXPECT_FAILS(small.Query(kLarge), kLimit, "memory_limit of 2 MB");
  EXPECT_FAILS(small.Query("SET memory_limit = '1GB'"), kInvalid, "no setting");
  EXPECT_EQ(
      small.Query("SELECT used_bytes, limit_bytes FROM quern_memory() WHERE scope = 'connection'")
          .ToString(),
      "0\t2000000\n");
  size_t rows = 0;
  ResultStream stream = small.Stream(kLarge);
  while (const auto piece = stream.Next()) rows += piece->row_count();
  EXPECT_EQ(rows, connection_.Query(kLarge).row_count());
}

TEST_F(ServingTest, ARollupRowThatStandsForManyEventsKeepsWithinItToo) {
  Rows(R"(CREATE TABLE t (a INTEGER) WITH (keep_events = false);
          CREATE ROLLUP r AS SELECT a, count(*) FROM t GROUP BY a;
          INSERT INTO r VALUES (1, 5000000))");
  Connection small = database_.Connect({"memory_limit=2MB"});
  EXPECT_FAILS(small.Query("SELECT list(a) FROM t"), kLimit, "each event");
  // A quantile keeps its values on disk.
  EXPECT_EQ(small.Query("SELECT median(a)::INTEGER FROM t").ToString(), "1\n");
}

TEST_F(ServingTest, AWindowMakesLargeSketchesAFewAtATime) {
  ResultStream stream = connection_.Stream(R"(
    SELECT bloom_union(if(i = 0, seen, NULL)) OVER (ORDER BY i ROWS UNBOUNDED PRECEDING)
    FROM range(200) r(i), (SELECT bloom_filter(j, 100000, 0.01) AS seen FROM range(20000) r(j)))");
  size_t rows = 0;
  while (const auto piece = stream.Next()) {
    EXPECT_LE(piece->row_count(), 40);  // Each takes 120 kB.
    rows += piece->row_count();
  }
  EXPECT_EQ(rows, 200);
}

TEST_F(ServingTest, StatementsThatChangeRowsTakeTurns) {
  Database database(":memory:", {"threads=2", "memory_limit=16MB"});
  database.Connect().Query("CREATE TABLE t (k INTEGER, n INTEGER)");
  const auto count_up = [&] {
    Connection connection = database.Connect();
    for (int i = 0; i < 40; ++i) {
      connection.Query(R"(MERGE INTO t USING (SELECT 1 AS k) s ON t.k = s.k
                          WHEN MATCHED THEN UPDATE SET n = t.n + 1
                          WHEN NOT MATCHED THEN INSERT VALUES (1, 1))");
    }
  };
  auto other = std::async(std::launch::async, count_up);
  count_up();
  other.get();
  EXPECT_EQ(database.Connect().Query("FROM t").ToString(), "1\t80\n");
}

TEST_F(ServingTest, AWaitForAnotherStatementEndsAtTheTimeoutOrIsRefused) {
  Database database(":memory:", {"threads=1"});
  const auto meddle = [&](Result arguments, Output& output) {
    Connection other = database.Connect({"timeout=20ms"});
    EXPECT_FAILS(other.Query("DELETE FROM t"), kInvalid, "callback");
    std::thread([&] { EXPECT_FAILS(other.Query("DELETE FROM t"), kCancelled, "time"); }).join();
    output.AppendColumns({arguments.Column<int64_t>(0)});
  };
  database.Register(ScalarFunction{"meddle", {TypeId::kBigInt}, TypeId::kBigInt, meddle});
  EXPECT_EQ(database.Connect()
                .Query("CREATE TABLE t AS SELECT 1 AS n; UPDATE t SET n = meddle(n) + 1; FROM t")
                .ToString(),
            "2\n");
}

TEST_F(ServingTest, AQueryThatIsCrowdedOutWaitsItsTurn) {
  Database database(":memory:", {"threads=1", "memory_limit=12MB"});
  const auto used_bytes = [&] {
    return database.Connect().Stream("FROM quern_memory()").Next()->Get<int64_t>(0, 1);
  };
  // Each query takes 8 MB. The first stops at its last rows until the second has had to let go.
  std::latch first_is_full(1);
  std::atomic<bool> second_has_grown = false;
  const auto pause = [&](Result arguments, Output& output) {
    const auto rows = arguments.Column<int64_t>(0);
    if (first_is_full.try_wait()) {
      if (rows.back() > 300'000) second_has_grown = true;
    } else if (rows.back() == 999'999) {
      first_is_full.count_down();
      while (!second_has_grown || used_bytes() > 9'000'000) std::this_thread::yield();
    }
    output.AppendColumns({rows});
  };
  database.Register(ScalarFunction{"pause", {TypeId::kBigInt}, TypeId::kBigInt, pause});
  const auto count_rows = [&] {
    return database.Connect().Query("SELECT pause(i) FROM range(1000000) r(i)").row_count();
  };
  auto first = std::async(std::launch::async, count_rows);
  first_is_full.wait();
  EXPECT_EQ(count_rows(), 1'000'000);
  EXPECT_EQ(first.get(), 1'000'000);
}

TEST_F(ServingTest, CloseWaitsForTheCallUnderWay) {
  std::latch started(1);
  std::latch closing(1);
  database_.Register(ScalarFunction{"stall", {}, TypeId::kBigInt, [&](Result, Output& output) {
                                      started.count_down();
                                      closing.wait();
                                      output.AppendRow({42});
                                    }});
  Connection worker = database_.Connect();
  auto query = std::async(std::launch::async, [&] { return worker.Query("SELECT stall()"); });
  started.wait();
  auto close = std::async(std::launch::async, [&] { database_.Close(); });
  const auto query_until_refused = [&] {
    while (true) Rows("SELECT 1");
  };
  EXPECT_FAILS(query_until_refused(), kInvalid, "closed");
  closing.count_down();
  EXPECT_EQ(query.get().ToString(), "42\n");
  close.get();
}

}  // namespace
}  // namespace quern::testing
