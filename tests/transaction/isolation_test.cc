// Which transactions conflict, and writers, readers and maintenance on threads of their own.
#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "support/expect_error.h"
#include "support/fake_s3.h"
#include "support/faulty_store.h"
#include "support/scratch_folder.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

constexpr std::string_view kLedger = R"(
  CREATE TABLE ledger (ts TIMESTAMP NOT NULL, account INTEGER, amount BIGINT) PARTITION BY day(ts);
  CREATE ROLLUP ledger_daily AS
    SELECT date_trunc('day', ts) AS day, sum(amount) AS amount FROM ledger GROUP BY ALL)";

// Pairs of entries that add up to nothing.
std::string Transfers(int account, int pairs) {
  return Concat("INSERT INTO ledger SELECT TIMESTAMP '2025-01-01' + i % 5 * INTERVAL '1 day', ",
                account, ", 7 - i % 2 * 14 FROM range(", 2 * pairs, ")");
}

class IsolationTest : public ::testing::Test {
 protected:
  IsolationTest() {
    other_.Do(kLedger);
    other_.Do(R"(INSERT INTO ledger VALUES ('2025-01-01', 1, 1), ('2025-01-01', 2, 20),
                 ('2025-01-02', 3, 300), ('2025-01-02', 4, 4000), ('2025-01-03', 5, 0))");
    mine_.Begin();
  }

  std::string Totals() {
    return other_.Do(
        "SELECT (SELECT sum(amount) FROM ledger_daily), sum(amount) FROM ledger WHERE account > 0");
  }

  const std::shared_ptr<FaultyStore> store_ = std::make_shared<FaultyStore>();
  Engine engine_{store_, {.sizes = kTinySizes}};
  SqlClient mine_{engine_};
  SqlClient other_{engine_};
};

TEST_F(IsolationTest, ADeleteSparesWhatWasAppendedMeanwhile) {
  mine_.Do("DELETE FROM ledger WHERE account = 1");
  other_.Do("INSERT INTO ledger VALUES ('2025-01-01', 1, 50000)");
  mine_.Commit();
  EXPECT_EQ(Totals(), "54320 54320");
}

TEST_F(IsolationTest, ADeleteFollowsRowsThatMaintenanceHasMoved) {
  mine_.Do("UPDATE ledger SET amount = 2 WHERE account = 1; DELETE FROM ledger WHERE account = 3");
  other_.Do("INSERT INTO ledger VALUES ('2025-01-01', 9, 50000); COMPACT ledger");
  mine_.Commit();
  EXPECT_EQ(Totals(), "54022 54022");
}

TEST_F(IsolationTest, TwoChangesToOneRowConflict) {
  mine_.Do("UPDATE ledger SET amount = amount + 1 WHERE account = 1");
  other_.Do("UPDATE ledger SET amount = amount + 2 WHERE account = 1");
  EXPECT_FAILS(mine_.Commit(), kConflict, "ledger");
  EXPECT_EQ(Totals(), "4323 4323");
}

TEST_F(IsolationTest, DeletesFromDifferentBucketsDoNotConflict) {
  other_.Do(Transfers(9, 20) + "; COMPACT ledger");
  mine_.Begin();
  mine_.Do("DELETE FROM ledger WHERE account = 1");
  other_.Do("DELETE FROM ledger WHERE account = 3");
  mine_.Commit();
  EXPECT_EQ(Totals(), "4020 4020");
}

TEST_F(IsolationTest, DroppingTheLastLayoutAlsoDropsWhatWasAppendedMeanwhile) {
  const std::string create = "CREATE ROLLUP total AS SELECT sum(n) AS n FROM t";
  other_.Do("CREATE TABLE t (n INTEGER) WITH (keep_events = false); " + create);
  const std::unique_ptr<Transaction> drop = engine_.Begin(Transaction::Scope::kStatement);
  const auto [table, rollup] = drop->FindRollup("total");
  drop->DropRollup(*table, *rollup, /*force=*/true);
  other_.Do("INSERT INTO t VALUES (1)");
  drop->Commit({}, engine_.context());

  other_.Do(create + "; INSERT INTO t VALUES (20)");
  EXPECT_EQ(other_.Do("SELECT n FROM total"), "20");
}

// Without a rollup, nothing remembers the events that are dropped.
class IsolationOfEventsTest : public IsolationTest {
 protected:
  IsolationOfEventsTest() {
    other_.Do(R"(CREATE TABLE t (ts TIMESTAMP NOT NULL, n INTEGER) PARTITION BY day(ts);
                 INSERT INTO t VALUES ('2025-01-01', 1); CHECKPOINT;
                 INSERT INTO t VALUES ('2025-01-05', 2))");
    mine_.Begin();
  }
};

TEST_F(IsolationOfEventsTest, ANewRowDoesNotPassForOneThatExpired) {
  mine_.Do("UPDATE t SET n = n + 10");
  other_.Do(
      "ALTER TABLE t DROP EVENTS BEFORE '2025-01-03'; INSERT INTO t VALUES ('2025-01-06', 3); "
      "CHECKPOINT");
  EXPECT_FAILS(mine_.Commit(), kConflict, "dropped old rows");
  EXPECT_EQ(other_.Do("SELECT n FROM t"), "2|3");
}

TEST_F(IsolationOfEventsTest, AnUpdatedRowDoesNotPassForOneThatExpired) {
  mine_.Do("UPDATE t SET ts = '2025-02-01' WHERE n = 1");
  other_.Do(
      "UPDATE t SET ts = '2025-03-01' WHERE n = 1; ALTER TABLE t DROP EVENTS BEFORE '2025-01-03'");
  EXPECT_FAILS(mine_.Commit(), kConflict, "updated");
  EXPECT_EQ(other_.Do("SELECT n FROM t"), "1|2");
}

TEST_F(IsolationOfEventsTest, ADeleteOfRowsThatExpireMeanwhileGoesThrough) {
  mine_.Do("DELETE FROM t");
  other_.Do(
      "ALTER TABLE t DROP EVENTS BEFORE '2025-01-03'; INSERT INTO t VALUES ('2025-01-06', 3)");
  mine_.Commit();
  EXPECT_EQ(other_.Do("SELECT n FROM t"), "3");
}

TEST_F(IsolationOfEventsTest, ANewDefinitionDoesNotClaimTimeThatExpiredMeanwhile) {
  mine_.Do("ALTER TABLE t ADD COLUMN note VARCHAR");
  other_.Do("ALTER TABLE t DROP EVENTS BEFORE '2025-01-03'");
  mine_.Commit();
  EXPECT_EQ(other_.Do("INSERT INTO t VALUES ('2025-01-01', 3, 'late')"), "1 1");
}

TEST_F(IsolationOfEventsTest, ALateEventIsNotLostWithATableWhoseEventsWereDroppedFirst) {
  mine_.Do(R"(CREATE TABLE copy (ts TIMESTAMP, n INTEGER); INSERT INTO copy FROM t;
              ALTER TABLE t DROP EVENTS BEFORE '2025-01-03'; DROP TABLE t)");
  other_.Do("INSERT INTO t VALUES ('2025-01-01', 3)");
  EXPECT_FAILS(mine_.Commit(), kConflict, "wrote to");
  EXPECT_EQ(other_.Do("SELECT n FROM t"), "1|2|3");
}

TEST_F(IsolationTest, ANewRollupDoesNotTakeOnARowThatItCannotCompute) {
  mine_.Do(R"(CREATE ROLLUP small AS
              SELECT date_trunc('day', ts), max(amount::SMALLINT) FROM ledger GROUP BY ALL)");
  other_.Do("INSERT INTO ledger VALUES ('2025-01-01', 1, 50000)");
  EXPECT_FAILS(mine_.Commit(), kConflict, "small");
}

TEST_F(IsolationTest, OthersCommitWhileATransactionIsRedone) {
  mine_.Do(R"(CREATE ROLLUP by_account AS
              SELECT date_trunc('day', ts), account, count(*) AS n FROM ledger GROUP BY ALL)");
  other_.Do(Transfers(7, 30));
  std::atomic<int> appends = 0;
  store_->on_read = [&](const std::string& /*name*/) {
    if (appends++ > 0) return;
    std::jthread([&] { other_.Do("INSERT INTO ledger VALUES ('2025-01-01', 7, 0)"); });
  };
  mine_.Commit();
  store_->on_read = nullptr;
  EXPECT_EQ(other_.Do("SELECT sum(n) FROM by_account WHERE account = 7"), "61");
}

TEST_F(IsolationTest, BackfillsOfEmptyDaysConflictOnlyOverTheSameDay) {
  const auto backfill = [](SqlClient& client, const std::string& day) {
    client.Begin();
    client.Do(Concat("DELETE FROM ledger WHERE ts::DATE = '", day, "';",
                     "INSERT INTO ledger VALUES ('", day, "', 1, 10000)"));
  };
  SqlClient third(engine_);
  backfill(mine_, "2025-02-01");
  backfill(other_, "2025-02-01");
  backfill(third, "2025-02-02");
  other_.Commit();
  EXPECT_FAILS(mine_.Commit(), kConflict, "replaced");
  third.Commit();
  EXPECT_EQ(Totals(), "24321 24321");
}

TEST_F(IsolationTest, BackfillsThatShareOnlyAnEmptyDayConflict) {
  mine_.Do("DELETE FROM ledger WHERE ts >= '2025-01-03'");
  other_.Begin();
  other_.Do(
      "DELETE FROM ledger WHERE ts >= '2025-01-04'; INSERT INTO ledger VALUES ('2025-01-04', 1, "
      "1)");
  other_.Commit();
  EXPECT_FAILS(mine_.Commit(), kConflict, "replaced");
}

TEST_F(IsolationTest, NoAppendSkipsANewColumnThatIsNotNull) {
  for (const int rows : {3, 60}) {
    other_.Do("CREATE TABLE t (n BIGINT)");
    mine_.Begin();
    mine_.Do(Concat("INSERT INTO t FROM range(", rows, ")"));
    other_.Do("ALTER TABLE t ADD COLUMN z INTEGER NOT NULL");
    EXPECT_FAILS(mine_.Commit(), kConflict, "NOT NULL");
    other_.Do("DROP TABLE t");
  }
}

TEST_F(IsolationTest, ALoadDoesNotSkipEventsThatAreKeptAgain) {
  other_.Do("ALTER TABLE ledger DROP EVENTS BEFORE '2025-06-01'");
  mine_.Begin();
  mine_.Do(Transfers(7, 30));
  other_.Do(
      "ALTER TABLE ledger SET (keep_events = false); ALTER TABLE ledger SET (keep_events = true)");
  EXPECT_FAILS(mine_.Commit(), kConflict, "keep_events");
}

TEST_F(IsolationTest, ALoadDoesNotSkipANewRollup) {
  mine_.Do(Transfers(7, 30));
  other_.Do(
      "CREATE ROLLUP monthly AS SELECT date_trunc('month', ts), count(*) FROM ledger GROUP BY ALL");
  EXPECT_FAILS(mine_.Commit(), kConflict, "rollup");
}

TEST_F(IsolationTest, ALoadDoesNotSkipARollupThatHistoryHasExtended) {
  mine_.Commit();
  other_.Do(R"(
    CREATE TABLE t (ts TIMESTAMP NOT NULL) PARTITION BY day(ts);
    ALTER TABLE t DROP EVENTS BEFORE '2025-01-02';
    CREATE ROLLUP monthly AS SELECT date_trunc('month', ts), count(*) FROM t GROUP BY ALL;
    CREATE ROLLUP daily AS SELECT date_trunc('day', ts), count(*) FROM t GROUP BY ALL;
    INSERT INTO daily VALUES ('2025-01-01', 1); -- Makes `monthly` start in February.
    DROP ROLLUP daily FORCE)");
  mine_.Begin();
  mine_.Do("INSERT INTO t SELECT TIMESTAMP '2025-01-15' FROM range(60)");
  other_.Do("INSERT INTO monthly VALUES ('2024-12-01', 5)");
  EXPECT_FAILS(mine_.Commit(), kConflict, "history");
}

TEST_F(IsolationTest, ANewRollupTakesInALoadThatOvertookIt) {
  mine_.Do(
      "CREATE ROLLUP monthly AS SELECT date_trunc('month', ts), count(*) AS n FROM ledger GROUP BY "
      "ALL");
  other_.Do(Transfers(7, 30));
  mine_.Commit();
  EXPECT_EQ(other_.Do("SELECT n FROM monthly"), "65");
}

TEST_F(IsolationTest, AnAppendTakesOnANewColumn) {
  mine_.Do("INSERT INTO ledger VALUES ('2025-01-01', 6, 1)");
  other_.Do("ALTER TABLE ledger ADD COLUMN note VARCHAR DEFAULT 'none'");
  mine_.Commit();
  EXPECT_EQ(other_.Do("SELECT note FROM ledger WHERE account = 6"), "none");
}

TEST_F(IsolationTest, ATableThatWasReplacedTakesNoRows) {
  mine_.Do("INSERT INTO ledger VALUES ('2025-01-01', 6, 1)");
  other_.Do(Concat("DROP TABLE ledger;", kLedger));
  EXPECT_FAILS(mine_.Commit(), kConflict, "dropped");
}

TEST_F(IsolationTest, OneNameGoesToOneTable) {
  mine_.Do("CREATE TABLE t (a INTEGER)");
  other_.Do("CREATE TABLE T (b INTEGER)");
  EXPECT_FAILS(mine_.Commit(), kConflict, "already exists");
}

TEST_F(IsolationTest, ReadersNeitherWaitForASyncNorSeeIt) {
  std::string seen;
  store_->on_append = [&](size_t /*bytes*/) { seen = Totals(); };
  mine_.Do("INSERT INTO ledger VALUES ('2025-01-01', 6, 50000)");
  mine_.Commit();
  store_->on_append = nullptr;
  EXPECT_EQ(seen, "4321 4321");
}

TEST_F(IsolationTest, TwoTablesSwapTheirNamesInOneCommit) {
  other_.Do("CREATE TABLE spare (n INTEGER); INSERT INTO spare VALUES (7)");
  const auto swap = engine_.Begin(Transaction::Scope::kExplicit);
  swap->Rename("ledger", "between");
  swap->Rename("spare", "ledger");
  swap->Rename("between", "spare");
  other_.Do("CREATE TABLE \"between\" (n INTEGER); INSERT INTO spare VALUES (8)");
  swap->Commit({}, engine_.context());
  Engine reader(store_, {.read_only = true});
  for (Engine* engine : {&engine_, &reader}) {
    EXPECT_EQ(SqlClient(*engine).Do("SELECT sum(n), (SELECT count(*) FROM spare) FROM ledger"),
              "15 5");
  }
}

TEST_F(IsolationTest, RenamingAViewDoesNotUndoItsReplacement) {
  const auto change = [&](const std::function<void(Transaction&)>& steps) {
    std::unique_ptr<Transaction> transaction = engine_.Begin(Transaction::Scope::kExplicit);
    steps(*transaction);
    return transaction;
  };
  change([](Transaction& t) { t.CreateView({"v", "SELECT 1"}); })->Commit({}, {});
  const auto renaming = change([](Transaction& t) { t.Rename("v", "w"); });
  change([](Transaction& t) {
    t.DropView({"v", "SELECT 1"});
    t.CreateView({"v", "SELECT 2"});
  })->Commit({}, {});
  EXPECT_FAILS(renaming->Commit({}, {}), kConflict, "replaced");
}

TEST(ObjectStoreIsolation, ADropSeesTheWritesOfOtherProcessesButNotTheirMaintenance) {
  const EngineOptions options = {.object_store = FakeS3::Options()};
  Engine here(FakeS3::kDatabase, options);
  Engine there(FakeS3::kDatabase, options);
  SqlClient mine(here);
  SqlClient other(there);
  other.Do(kLedger);
  mine.Begin();
  mine.Do("DROP TABLE ledger");
  other.Do(Transfers(1, 2));
  EXPECT_FAILS(mine.Commit(), kConflict, "wrote to");
  mine.Begin();
  mine.Do("DROP TABLE ledger");
  other.Do("COMPACT ledger");
  mine.Commit();
  EXPECT_FALSE(there.Latest()->HasName("ledger"));
}

TEST(Threads, ConcurrentCommitsShareSyncs) {
  const auto store = std::make_shared<FaultyStore>();
  Engine engine(store, {});
  SqlClient(engine).Do("CREATE TABLE t (n INTEGER)");
  constexpr int kWriters = 8;
  constexpr int kCommitsEach = 10;
  store->on_append = [](size_t /*bytes*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  };
  {
    std::vector<std::jthread> writers(kWriters);
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        for (int i = 0; i < kCommitsEach; ++i) SqlClient(engine).Do("INSERT INTO t VALUES (1)");
      });
    }
  }
  EXPECT_LT(store->appends(), kWriters * kCommitsEach);
  Engine recovered(store->AfterPowerCut(), {});
  EXPECT_EQ(SqlClient(recovered).Do("SELECT sum(n) FROM t"), Concat(kWriters * kCommitsEach));
}

class ThreadsOnDisk : public ::testing::TestWithParam<bool> {};

TEST_P(ThreadsOnDisk, WritersReadersAndMaintenanceKeepTheLedgerBalanced) {
  const testing::ScratchFolder folder;
  Engine engine("db", {.threads = 3, .sync = GetParam(), .sizes = kTinySizes});
  SqlClient(engine).Do(kLedger);
  Engine elsewhere("db", {.threads = 2, .read_only = true});
  constexpr int kAppenders = 2;
  constexpr int kRounds = 40;
  const auto pairs_in = [](int round) { return round % 8 == 0 ? 30 : 3; };
  std::atomic<int> acknowledged = 0;
  std::latch writing(kAppenders + 1);
  const auto read = [&](Engine& from) {
    SqlClient client(from);
    do {
      const int at_least = acknowledged;
      client.Begin();
      EXPECT_EQ(client.Do("SELECT coalesce(sum(amount), 0) FROM ledger"), "0");
      EXPECT_EQ(client.Do("SELECT coalesce(sum(amount), 0) FROM ledger WHERE account >= 0"), "0");
      EXPECT_GE(std::stoi(client.Do("SELECT count(*) FROM ledger WHERE account > 0")), at_least);
      client.Rollback();
    } while (!writing.try_wait());
  };
  {
    std::vector<std::jthread> threads;
    for (int account = 1; account <= kAppenders; ++account) {
      threads.emplace_back([&, account] {
        for (int round = 0; round < kRounds; ++round) {
          SqlClient(engine).Do(Transfers(account, pairs_in(round)));
          acknowledged += 2 * pairs_in(round);
        }
        writing.count_down();
      });
    }
    threads.emplace_back([&] {
      SqlClient client(engine);
      for (int round = 0; round < 6; ++round) {
        client.Do(Transfers(0, 10) + "; UPDATE ledger SET amount = -amount WHERE account = 1");
        EXPECT_EQ(client.Do("DELETE FROM ledger WHERE account = 0"), "20 0");
        if (round % 2 == 0) client.Do("COMPACT ledger");
        engine.Backup(Concat("copy", round), engine.context());
      }
      writing.count_down();
    });
    threads.emplace_back([&] { read(engine); });
    threads.emplace_back([&] { read(elsewhere); });
  }
  EXPECT_EQ(SqlClient(elsewhere).Do("SELECT count(*) FROM ledger"), Concat(acknowledged.load()));
  Engine copy("copy3", {});
  copy.Check(copy.context());
  EXPECT_EQ(SqlClient(copy).Do("SELECT sum(amount) FROM ledger WHERE account > 0"), "0");
}

INSTANTIATE_TEST_SUITE_P(Sync, ThreadsOnDisk, ::testing::Bool());

}  // namespace
}  // namespace quern::internal
