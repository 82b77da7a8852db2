// Real processes that share a folder, fork, and are killed.
#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>
#include <random>
#include <thread>

#include "support/api_test.h"
#include "support/child.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

constexpr int64_t kEventsInBatch = 50;

class ProcessTest : public ::testing::Test {
 protected:
  ProcessTest() {
    Database("db", {"threads=1"}).Connect().Query(R"(
      CREATE TABLE events (ts TIMESTAMP NOT NULL, batch BIGINT) PARTITION BY day(ts);
      CREATE ROLLUP hourly AS
        SELECT date_trunc('hour', ts) AS hour, sum(batch) AS total FROM events GROUP BY ALL)");
  }
  ~ProcessTest() override { munmap(acknowledged_, sizeof(*acknowledged_)); }

  // Sends numbered batches for ever, starting with the last that it knows to have arrived.
  // `chore` follows each.
  void Feed(const std::string& sync, const std::string& chore = "") {
    Database database("db", {"threads=2", "sync=" + sync});
    Connection connection = database.Connect();
    Appender appender = connection.OpenAppender("events");
    for (int64_t batch = std::max<int64_t>(*acknowledged_, 1);; ++batch) {
      for (int i = 0; i < kEventsInBatch; ++i) appender.AppendRow({kNewYear + i * 1h, batch});
      appender.Commit({{"feed", batch}});
      *acknowledged_ = batch;
      if (!chore.empty()) connection.Query(chore);
      if (batch % 5 == 0) connection.Query(batch % 15 == 0 ? "COMPACT events" : "CHECKPOINT");
    }
  }

  void AwaitBatch(int64_t batch) {
    while (*acknowledged_ < batch) std::this_thread::yield();
  }

  // Every acknowledged batch must be there once, in the events and in the rollup. It may lack the
  // last few, which `behind` counts.
  void ExpectWholeBatches(Connection& connection, int64_t behind = 0) {
    const int64_t acknowledged = *acknowledged_ - behind;
    const Result result = connection.Query(R"(
      SELECT (SELECT position FROM quern_sources()), count(DISTINCT batch), count(*),
             (SELECT sum(total) FROM hourly) FROM events)");
    const auto batches = result.Get<int64_t>(0, 0);
    EXPECT_GE(batches, acknowledged);
    EXPECT_EQ(result.Get<int64_t>(0, 1), batches);
    EXPECT_EQ(result.Get<int64_t>(0, 2), kEventsInBatch * batches);
    EXPECT_EQ(result.Get<int64_t>(0, 3), kEventsInBatch * batches * (batches + 1) / 2);
  }

  const ScratchFolder folder_;
  std::atomic<int64_t>* const acknowledged_ = static_cast<std::atomic<int64_t>*>(
      mmap(nullptr, sizeof(int64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
};

TEST_F(ProcessTest, AfterAKillAFullDiskStillTakesTheCommitThatFreesIt) {
  Database("db", {"threads=1"})
      .Connect()
      .Query("CREATE TABLE junk AS SELECT 1 AS n; CREATE VIEW long AS SELECT '" +
             std::string(8000, 'x') + "'");
  Child writer([&] {
    Database database("db", {"threads=1"});
    database.Connect().Query("INSERT INTO events VALUES ('2025-01-01', 7)");
    *acknowledged_ = 1;
    pause();
  });
  AwaitBatch(1);
  ASSERT_TRUE(writer.Kill());
  // There is room for a commit, but not for a manifest.
  EXPECT_TRUE(Child([] {
                std::ignore = std::signal(SIGXFSZ, SIG_IGN);
                const rlimit limit = {4096, 4096};
                setrlimit(RLIMIT_FSIZE, &limit);
                Database("db", {"threads=1"}).Connect().Query("DROP TABLE junk");
              }).Succeeds());
  Database database("db");
  Connection connection = database.Connect();
  EXPECT_FAILS(connection.Query("SELECT * FROM junk"), kInvalid, "junk");
  EXPECT_EQ(connection.Query("SELECT batch FROM events").Get<int64_t>(0, 0), 7);
}

TEST_F(ProcessTest, KillingTheWriterLosesNothingAndCountsNothingTwice) {
  std::mt19937 random(7);
  for (int round = 0; round < 16; ++round) {
    const int64_t target = *acknowledged_ + 1 + static_cast<int64_t>(random() % 8);
    Child writer([&] { Feed(round % 2 == 0 ? "full" : "off"); });
    AwaitBatch(target);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 5000));
    ASSERT_TRUE(writer.Kill());

    // A reader leaves the recovery to the next writer, which may be killed in its turn.
    Database database("db", {"threads=1", round % 4 == 3 ? "read_only=false" : "read_only=true"});
    Connection connection = database.Connect();
    ExpectWholeBatches(connection);
    connection.Query("CHECK DATABASE");
  }
}

TEST_F(ProcessTest, AKillLeavesEachSnapshotAndIncrementalBackupWhole) {
  Database("db", {"threads=1"}).Connect().Query("BACKUP TO 'copy'");
  std::mt19937 random(7);
  for (int round = 0; round < 6; ++round) {
    const int64_t target = *acknowledged_ + 2;
    Child writer(
        [&] { Feed("full", "CREATE OR REPLACE SNAPSHOT newest; BACKUP TO 'copy' (INCREMENTAL)"); });
    AwaitBatch(target);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 20000));
    ASSERT_TRUE(writer.Kill());

    for (const char* folder : {"db", "copy"}) {
      Database database(folder, {"threads=1", "read_only=true"});
      Connection present = database.Connect();
      Connection newest = database.Connect({"snapshot=newest"});
      ExpectWholeBatches(present, /*behind=*/1);
      ExpectWholeBatches(newest, /*behind=*/1);
      present.Query("CHECK DATABASE");
    }
  }
}

TEST_F(ProcessTest, AReaderKeepsUpWithAWriterInAnotherProcess) {
  Child writer([&] { Feed("off"); });
  AwaitBatch(1);
  EXPECT_FAILS(Database("db"), kConflict, "read_only");
  Database database("db", {"threads=1", "read_only=true"});
  Connection connection = database.Connect();
  while (*acknowledged_ < 100 && !HasFailure()) ExpectWholeBatches(connection);
  EXPECT_TRUE(writer.Kill());
}

TEST_F(ProcessTest, AForkedChildIsRefusedAndHarmsNothing) {
  std::optional<Database> database(std::in_place, "db", std::vector<std::string>{"threads=2"});
  std::optional<Connection> connection = database->Connect();
  connection->Query("BEGIN; INSERT INTO events SELECT '2026-01-01', i FROM range(300000) r(i)");
  Child child([&] {
    EXPECT_FAILS(connection->Query("COMMIT"), kInvalid, "forked");
    EXPECT_FAILS(database->Connect(), kInvalid, "forked");
    connection.reset();
    database.reset();
    if (HasFailure()) throw std::runtime_error("a handle worked");
  });
  EXPECT_TRUE(child.Succeeds());
  EXPECT_EQ(connection->Query("COMMIT; SELECT max(batch) FROM events").ToString(), "299999\n");
}

}  // namespace
}  // namespace quern::testing
