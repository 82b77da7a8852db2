// Where rows end up, how much is rewritten on the way, and that space comes back.
#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "base/calendar.h"
#include "catalog/layouts.h"
#include "support/expect_error.h"
#include "support/faulty_store.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

class MaintenanceTest : public ::testing::Test {
 protected:
  void Open(EngineOptions options, std::string_view clauses = "") {
    options.clock = [this] { return (ToDays({2025, 1, 1}) + today_) * kMicrosPerDay; };
    client_.emplace(engine_.emplace(store_, std::move(options)));
    Do(Concat("CREATE TABLE t (ts TIMESTAMP NOT NULL, n BIGINT) PARTITION BY day(ts) ", clauses));
  }

  std::string Do(std::string_view sql) { return client_->Do(sql); }

  // Row i is on the day that `day` gives.
  std::string Insert(int rows, std::string_view day) {
    return Do(Concat("INSERT INTO t SELECT TIMESTAMP '2025-01-01' + (", day,
                     ") * INTERVAL '1 day', (random() * 1e15)::BIGINT FROM range(", rows, ")"));
  }

  std::shared_ptr<const Table> Current() { return engine_->Latest()->GetTable("t"); }

  std::vector<SegmentInfo> Segments() {
    std::vector<SegmentInfo> infos;
    for (const auto table = Current(); const LiveSegment& live : *table->events.segments) {
      infos.push_back(live.segment->info());
    }
    return infos;
  }

  uint64_t StoredBytes() {
    uint64_t bytes = 0;
    for (const std::string& name : store_->List()) bytes += store_->Size(name).value_or(0);
    return bytes;
  }

  std::atomic<int> today_ = 0;
  const std::shared_ptr<FaultyStore> store_ = std::make_shared<FaultyStore>();
  std::optional<Engine> engine_;
  std::optional<SqlClient> client_;
};

TEST_F(MaintenanceTest, ALoadInNoOrderStaysWithinItsMemoryAndCompactsToPartitions) {
  Open({.threads = 2, .memory_limit = 4 << 20, .sizes = {.load_rows = 4096, .segment_rows = 8192}});
  Insert(150'000, "i * 7 % 30");
  Do("COMPACT t");
  ASSERT_EQ(Segments().size(), 30);
  for (const SegmentInfo& info : Segments()) EXPECT_EQ(info.rows, 5000);
  const uint64_t written = store_->bytes_written();
  Do("COMPACT t");
  EXPECT_EQ(store_->bytes_written(), written);
}

TEST_F(MaintenanceTest, ALoadInTheOrderOfTimeWritesEachPartitionOnce) {
  Open({.memory_limit = 4 << 20, .sizes = {.load_rows = 4096, .segment_rows = 65536}});
  Insert(400'000, "i // 10000");
  ASSERT_EQ(Segments().size(), 40);
  for (const SegmentInfo& info : Segments()) EXPECT_EQ(info.rows, 10'000);
}

TEST_F(MaintenanceTest, ALongTextThatRepeatsIsNotSpelledOutInTheLog) {
  Open({.memory_limit = 64 << 20});
  Do("CREATE TABLE notes (note VARCHAR); INSERT INTO notes SELECT repeat('x', 1000) FROM "
     "range(9000)");
  EXPECT_EQ(Do("SELECT sum(length(note)) FROM notes"), "9000000");
  EXPECT_LT(store_->bytes_written() + StoredBytes(), 100'000);
}

TEST_F(MaintenanceTest, ManySmallWritesInOneTransactionDoNotAllWaitForTheLog) {
  Open({.memory_limit = 8 << 20});
  for (const bool is_backfill : {true, false}) {
    client_->Begin();
    for (int i = 0; i < 40 && !is_backfill; ++i) Do(Concat("CREATE TABLE t", i, " (n BIGINT)"));
    for (int i = 0; i < 40; ++i) {
      if (is_backfill) {
        Do(Concat("DELETE FROM t WHERE ts = TIMESTAMP '2025-01-01' + INTERVAL '", i, " days'"));
        Insert(4000, Concat(i));
      } else {
        Do(Concat("INSERT INTO t", i, " FROM range(8000)"));
      }
    }
    uint64_t logged = 0;
    store_->on_append = [&](size_t bytes) { logged = std::max<uint64_t>(logged, bytes); };
    client_->Commit();
    store_->on_append = nullptr;
    EXPECT_LT(logged, 1 << 20);
  }
  EXPECT_EQ(Do("SELECT count(*), (SELECT count(*) FROM t0), (SELECT count(*) FROM t39) FROM t"),
            "160000 8000 8000");
}

TEST_F(MaintenanceTest, CompactionGoesOnAroundADamagedSegment) {
  Open({.sizes = {.seal_rows = 10}});
  Insert(10, "0");
  const std::string damaged = Segments().front().file;
  store_->Write(damaged, "");
  for (int i = 0; i < 50; ++i) Insert(10, "1");
  EXPECT_LT(Segments().size(), 16);
  EXPECT_FAILS(Do("SELECT sum(n) FROM t"), kCorrupt, damaged);
}

TEST_F(MaintenanceTest, SparsePartitionsShareSegments) {
  Open({});
  for (int i = 0; i < 3; ++i) {
    Insert(1000, "i");
    Do("CHECKPOINT");
  }
  EXPECT_EQ(Segments().size(), 3);
  Do("COMPACT t");
  EXPECT_EQ(Segments().size(), 1);
}

TEST_F(MaintenanceTest, AStrayEventDoesNotKeepExpiredRowsInItsSegment) {
  Open({});
  Insert(1001, "CASE WHEN i = 0 THEN 27000 ELSE -1 END");
  Do("CHECKPOINT");
  ASSERT_EQ(Segments().size(), 1);
  Do("ALTER TABLE t DROP EVENTS BEFORE TIMESTAMP '2025-01-01'; CHECKPOINT");
  EXPECT_EQ(Segments().at(0).rows, 1);
}

TEST_F(MaintenanceTest, NorDoManyForLongerThanAQuarterOfTheRetention) {
  Open({}, "WITH (retention = '8 days')");
  Insert(1200, "CASE WHEN i < 200 THEN 100 * (i + 1) ELSE 0 END");
  Do("CHECKPOINT");
  today_ = 10;
  Do("CHECKPOINT");
  uint64_t rows = 0;
  for (const SegmentInfo& info : Segments()) rows += info.rows;
  EXPECT_EQ(rows, 200);
}

TEST_F(MaintenanceTest, ATableWithoutTimeKeepsItsOrder) {
  Open({.threads = 3, .sizes = {.load_rows = 4096, .segment_rows = 8192}});
  Do("CREATE TABLE plain (n BIGINT); INSERT INTO plain SELECT i FROM range(60000)");
  const std::string misplaced =
      "SELECT count(*) FROM (SELECT n, row_number() OVER () - 1 AS r FROM plain) WHERE n <> r";
  EXPECT_EQ(Do(misplaced), "0");
  Do("COMPACT plain");
  EXPECT_EQ(Do(misplaced), "0");
}

TEST_F(MaintenanceTest, SmallCommitsKeepTheTailTheSegmentsAndTheRewritingBounded) {
  Open({.sizes = {.seal_rows = 64, .segment_rows = 4096, .log_bytes = 20'000}});
  for (int i = 0; i < 200; ++i) {
    Insert(64, "0");
    ASSERT_LT(Current()->tail.rows(), 128);
    ASSERT_LT(Segments().size(), 24);
  }
  EXPECT_LT(store_->bytes_written(), 6 * StoredBytes());
  EXPECT_EQ(Do("SELECT count(*) FROM t"), "12800");
}

TEST_F(MaintenanceTest, CompactionLeavesARollupOneRowForEachGroupWhereSegmentsOverlap) {
  Open({});
  Do("CREATE ROLLUP r AS SELECT date_trunc('day', ts) AS day, count(*) AS c FROM t GROUP BY ALL");
  // Ten days each, which are apart from the others, meet them, or lie over several.
  for (const int first : {0, 10, 19, 40, 35, 38, 70, 47}) {
    Insert(20, Concat(first, " + i // 2"));
    Do("CHECKPOINT");
  }
  Insert(1, "100");
  Do("ALTER TABLE t ADD COLUMN nudge INTEGER");
  const std::shared_ptr<const Table> table = Current();
  ASSERT_EQ(table->rollups[0].layout.segments->size(), 1);
  EXPECT_EQ(table->rollups[0].layout.segments->front().segment->info().rows, 29 + 22 + 10);
  EXPECT_EQ(Do("SELECT sum(c), max(c) FROM r"), "161 6");
}

TEST_F(MaintenanceTest, RowsThatDoNotCombineHoldUpOnlyTheQueriesThatCombineThem) {
  Open({.sizes = kTinySizes});
  Do(R"(CREATE TABLE u (k INTEGER, v DECIMAL(38,0), f BLOB) WITH (keep_events = false);
        CREATE ROLLUP r AS SELECT k, sum(v), bloom_union(f) FROM u GROUP BY k)");
  for (int i = 1; i <= 40; ++i) {
    Do(Concat("INSERT INTO u SELECT 1, '", std::string(38, '9'), "', NULL;",
              "INSERT INTO u SELECT 2, 0, bloom_filter(7, ", 100 * i, ", 0.1);",
              "INSERT INTO u SELECT 3, i, NULL FROM range(5) r(i)"));
  }
  Do("COMPACT u");
  EXPECT_EQ(Do("SELECT k, count(*) FROM u GROUP BY k"), "1 40|2 40|3 200");
  EXPECT_EQ(Do("SELECT sum(v) FROM u WHERE k > 1"), "400");
  EXPECT_FAILS(Do("SELECT sum(v) FROM u"), kData, "overflow");
  EXPECT_FAILS(Do("SELECT bloom_union(f) FROM u"), kData, "Bloom");
  EXPECT_EQ(engine_->Latest()->GetTable("u")->rollups[0].layout.segments->size(), 1);
}

TEST_F(MaintenanceTest, ATailThatCannotBeSealedStopsTakingRows) {
  Open({.sizes = {.seal_rows = 10}});
  store_->refuses_segments = true;
  for (int i = 0; i < 4; ++i) Insert(10, "0");
  EXPECT_FAILS(Insert(10, "0"), kIo, ".segment");
  store_->refuses_segments = false;
  Insert(10, "0");
  EXPECT_EQ(Do("SELECT count(*) FROM t"), "50");
}

TEST_F(MaintenanceTest, DeletingWholePartitionsReadsAndWritesNoSegment) {
  Open({.sizes = kTinySizes});
  Do("CREATE ROLLUP r AS SELECT date_trunc('day', ts), n, count(*) FROM t GROUP BY ALL");
  Insert(300, "i // 100");
  store_->refuses_segments = true;
  EXPECT_EQ(Do("DELETE FROM t WHERE ts::DATE = '2025-01-02'"), "100 0");
  store_->refuses_segments = false;
  EXPECT_EQ(Do("SELECT count(*) FROM r"), "200");
}

TEST_F(MaintenanceTest, RetentionFollowsTheClockAndGivesSpaceBack) {
  Open({}, "WITH (retention = '10 days')");
  Do(R"(CREATE ROLLUP r WITH (retention = '30 days') AS
        SELECT date_trunc('day', ts), count(*) FROM t GROUP BY ALL)");
  Insert(10'000, "i % 10");
  Do("CHECKPOINT");
  const uint64_t full = StoredBytes();

  today_ = 18;
  Do("CHECKPOINT");
  EXPECT_LT(StoredBytes(), full / 3);
  EXPECT_EQ(Do("SELECT count(*) FROM t"), "10000");
  EXPECT_EQ(Do("SELECT count(n) FROM t WHERE ts >= '2025-01-09'"), "2000");
  EXPECT_FAILS(Do("SELECT sum(n) FROM t"), kNotAnswerable, "2025-01-09");

  today_ = 35;
  EXPECT_EQ(Insert(10, "i"), "10 5");
  EXPECT_EQ(Do("SELECT count(*) FROM t"), "5005");
  today_ = 0;
  EXPECT_EQ(Insert(10, "i"), "10 5");
}

TEST_F(MaintenanceTest, AReaderElsewhereKeepsItsFilesOnlyWhileItReads) {
  Open({});
  Insert(5000, "0");
  Do("CHECKPOINT");
  const uint64_t full = StoredBytes();
  Engine elsewhere(store_, {.read_only = true});
  SqlClient reader(elsewhere);
  reader.Begin();
  Do("DROP TABLE t; CHECKPOINT");
  EXPECT_EQ(reader.Do("SELECT count(DISTINCT n) FROM t"), "5000");
  reader.Rollback();
  Do("CHECKPOINT");
  EXPECT_LT(StoredBytes(), full / 10);
}

TEST_F(MaintenanceTest, ARolledBackLoadLeavesNoFiles) {
  Open({.sizes = kTinySizes});
  const size_t files = store_->List().size();
  client_->Begin();
  Insert(1000, "0");
  EXPECT_GT(store_->List().size(), files);
  client_->Rollback();
  Do("CHECKPOINT");
  EXPECT_EQ(store_->List().size(), files);
}

TEST_F(MaintenanceTest, AStatementDoesNotStopAnotherTablesSealing) {
  Open({.threads = 2, .sizes = {.seal_rows = 10}});
  Do("CREATE TABLE other (n BIGINT)");
  // On a thread of its own, since a thread that is within a statement may not wait for any lock.
  std::promise<void> locked;
  const std::jthread other_writer([&](const std::stop_token& stop) {
    const auto statement = engine_->Begin(Transaction::Scope::kStatement);
    statement->LockTable("other", engine_->context());
    locked.set_value();
    while (!stop.stop_requested()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  locked.get_future().wait();
  for (int i = 0; i < 20; ++i) {
    Insert(10, "0");
    ASSERT_LE(Current()->tail.rows(), 50);
  }
  EXPECT_EQ(Do("DELETE FROM t"), "200 0");
}

TEST_F(MaintenanceTest, WritesDoNotWaitForACompactionAndAreNotLostToIt) {
  Open({});
  for (int day = 0; day < 4; ++day) {
    Insert(100, Concat(day));
    Do("CHECKPOINT");
  }
  // The compaction stands still in its first read, until these have committed.
  std::atomic<int> reads = 0;
  store_->on_read = [&](const std::string& /*name*/) {
    if (reads++ > 0) return;
    std::jthread([&] {
      SqlClient(*engine_).Do(R"(UPDATE t SET n = -1 WHERE ts = '2025-01-02';
                                DELETE FROM t WHERE ts = '2025-01-03'; INSERT INTO t VALUES ('2025-01-04', -1))");
    });
  };
  Do("COMPACT t");
  store_->on_read = nullptr;
  EXPECT_EQ(Do("SELECT count(*), count(*) FILTER (n = -1) FROM t"), "301 101");
  EXPECT_EQ(Segments().size(), 2);  // The compacted one, and that of the new rows.
}

TEST_F(MaintenanceTest, DeletesThatKeepComingDoNotStarveACompaction) {
  Open({});
  for (int day = 0; day < 4; ++day) {
    Insert(100, Concat(day));
    Do("CHECKPOINT");
  }
  // At each of the compaction's reads, one more row is deleted if the table can be had at once.
  int deleted = 0;
  const auto delete_one = [&] {
    Context impatient = engine_->context();
    impatient.deadline = std::chrono::steady_clock::now();
    try {
      engine_->Begin(Transaction::Scope::kStatement)->LockTable("t", impatient);
    } catch (const Error&) {
      return;
    }
    SqlClient(*engine_).Do("DELETE FROM t WHERE n = (SELECT min(n) FROM t)");
    ++deleted;
  };
  store_->on_read = [&, compacting = std::this_thread::get_id(),
                     last = Segments().back().file](const std::string& name) {
    if (std::this_thread::get_id() == compacting && name == last) std::thread(delete_one).join();
  };
  Do("COMPACT t");
  store_->on_read = nullptr;
  EXPECT_GE(deleted, 2);
  ASSERT_EQ(Segments().size(), 1);
  EXPECT_EQ(Segments()[0].rows, 400 - deleted);
}

TEST_F(MaintenanceTest, AReaderCountsTheTailsAgainstItsOwnMemoryLimit) {
  Open({});
  Insert(5000, "0");
  Engine reader(store_, {.read_only = true});
  reader.Latest();
  EXPECT_GE(reader.context().memory->used(), 5000 * 16);
}

TEST_F(MaintenanceTest, TheTailsOfManyTablesTogetherStayWithinTheMemoryLimit) {
  constexpr size_t kLimit = 8 << 20;
  for (const size_t threads : {1, 2}) {
    Engine engine(MakeMemoryStore(), {.threads = threads, .memory_limit = kLimit});
    SqlClient client(engine);
    for (int i = 0; i < 100; ++i) {
      client.Do(Concat("CREATE TABLE t", i, " (s VARCHAR); INSERT INTO t", i,
                       " SELECT repeat('x', 1000) || i FROM range(100)"));
      const size_t tail_bytes = engine.Latest()->tail_bytes;
      ASSERT_LT(tail_bytes, kLimit / 3);
      // A background thread may have sealed them since.
      ASSERT_TRUE(threads > 1 || engine.context().memory->used() >= tail_bytes);
    }
    EXPECT_EQ(client.Do("SELECT count(DISTINCT s) FROM t0"), "100");
  }
}

TEST_F(MaintenanceTest, ATransactionOfManyUpdatesKeepsOnlyItsLatestSegments) {
  Open({});
  Do(R"(CREATE ROLLUP r AS SELECT date_trunc('day', ts), sum(n) AS n FROM t GROUP BY ALL;
        INSERT INTO t SELECT TIMESTAMP '2025-01-01', i FROM range(300); CHECKPOINT)");
  client_->Begin();
  for (int i = 0; i < 200; ++i) {
    Do(Concat("UPDATE t SET n = n + 1000 WHERE n = ", i));
    ASSERT_LT(store_->List().size(), 50);
  }
  SqlClient(*engine_).Do("INSERT INTO t VALUES ('2025-01-01', 500); COMPACT t");
  client_->Commit();
  EXPECT_EQ(Do("SELECT n FROM r"), Concat(299 * 150 + 200 * 1000 + 500));
}

TEST_F(MaintenanceTest, ATransactionThatOutgrowsTheMemoryLimitIsRefused) {
  Open({.memory_limit = 1 << 20});
  client_->Begin();
  const auto go_on = [&] {
    for (int i = 0; i < 2000; ++i) Do("DELETE FROM t");
  };
  EXPECT_FAILS(go_on(), kLimit, "this transaction");
}

TEST_F(MaintenanceTest, AFailureInTheBackgroundIsReportedAndHeardOnce) {
  Open({.sizes = {.seal_rows = 10}});
  std::vector<std::string> heard;
  engine_->OnMaintenanceFailure([&](const MaintenanceFailure& failure) {
    heard.push_back(Concat(failure.table, " ", failure.work));
  });
  EXPECT_FALSE(engine_->MaintenanceReport().at(0).last_failure);
  store_->refuses_segments = true;
  for (int i = 0; i < 3; ++i) Insert(10, "0");
  store_->refuses_segments = false;
  EXPECT_EQ(heard, (std::vector<std::string>{"t seal", " cleanup"}));
  const MaintenanceStatus status = engine_->MaintenanceReport().at(0);
  EXPECT_EQ(status.tail_rows, 30);
  const MaintenanceFailure failure = status.last_failure.value_or(MaintenanceFailure{});
  EXPECT_EQ(failure.code, ErrorCode::kIo);
  EXPECT_EQ(failure.time, engine_->Now());
}

}  // namespace
}  // namespace quern::internal
