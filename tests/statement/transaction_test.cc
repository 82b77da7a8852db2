// What makes a transaction void, on each route that a statement can take, and which drops conflict.
#include <functional>

#include "support/api_test.h"

namespace quern::testing {
namespace {

class TransactionTest : public ApiTest {
 protected:
  TransactionTest() {
    CreateHits();
    Rows("INSERT INTO hits VALUES ('2025-01-01', 'a', 1), ('2025-03-01', 'a', 10)");
    Rows("ALTER TABLE hits DROP EVENTS BEFORE '2025-02-01'; COMPACT hits");
  }

  std::string Total() { return Rows("SELECT sum(bytes) FROM hits"); }

  Connection other_ = database_.Connect();
};

TEST_F(TransactionTest, EveryWayForAWriteToFailMakesItVoid) {
  constexpr std::string_view kInsert = "INSERT INTO hits VALUES ('2025-03-01', 'a', ?)";
  const std::vector<std::function<void()>> failures = {
      [&] { Rows("INSERT INTO hist VALUES (1)"); },
      [&] { Rows("WITH r AS (SELECT 1) INSERT INTO"); },
      [&] { Rows("ALTER TABLE hits DROP COLUMN ts"); },
      [&] { Rows("SET nothing = 1"); },
      [&] { Rows("COMMIT WITH (source = 'a')"); },
      [&] { Rows(kInsert); },
      [&] { Rows(kInsert, {"many"}); },
      [&] { Rows("SELECT 1; DELETE FROM hits WHERE bytes = ?", {1}); },
      [&] { connection_.Stream("UPDATE hits SET ts = NULL WHERE"); },
      [&] { connection_.Prepare("INSERT hits"); },
      [&] { connection_.Prepare(kInsert).Query(); },
      [&] { connection_.Prepare(kInsert).Stream({"many"}); },
      [&] { connection_.CreateRollup({.name = "r", .table = "nowhere"}); },
      [&] {
        connection_.OnProgress([&](uint64_t, uint64_t) { connection_.Cancel(); });
        Rows("CREATE TABLE big AS SELECT sum(i) FROM range(1000000000000) r(i)");
      },
      [&] {
        connection_.OnProgress(nullptr);
        Rows("SET timeout = '100ms'");
        Rows("CREATE TABLE big AS SELECT sum(i) FROM range(1000000000000) r(i)");
      },
  };
  for (size_t i = 0; i < failures.size(); ++i) {
    SCOPED_TRACE(i);
    Rows("BEGIN; DELETE FROM hits WHERE ts >= '2025-03-01'");
    EXPECT_THROW(failures[i](), Error);
    EXPECT_FAILS(Rows("COMMIT"), kInvalid, "rolled back");
    EXPECT_EQ(other_.Query("SELECT sum(bytes) FROM hits").ToString(), "11\n");
  }
}

TEST_F(TransactionTest, ADroppedTableConflictsWithEveryKindOfWrite) {
  for (const char* write : {
           "INSERT INTO hits VALUES ('2025-03-02', 'b', 100)",
           "INSERT INTO hits VALUES ('2025-03-02', 'b', 100); COMPACT hits",
           "INSERT INTO hits VALUES ('2025-01-02', 'b', 100); CHECKPOINT",
           "UPDATE hits SET bytes = 2 WHERE ts >= '2025-03-02'",
           "DELETE FROM hits WHERE site = 'b'",
       }) {
    SCOPED_TRACE(write);
    Rows("BEGIN; CREATE TABLE copy AS FROM hits_hourly; DROP TABLE hits");
    Rows("ALTER TABLE copy RENAME TO hits");
    other_.Query(write);
    EXPECT_FAILS(Rows("COMMIT"), kConflict, "wrote to table \"hits\"");
  }
}

TEST_F(TransactionTest, ADropDoesNotConflictWithMaintenanceOrItsOwnWrites) {
  Rows("INSERT INTO hits VALUES ('2025-01-02', 'b', 1), ('2025-03-02', 'b', 1)");
  Rows("INSERT INTO hits VALUES ('2025-04-02', 'b', 1), ('2025-04-03', 'c', 1)");
  Rows("BEGIN; INSERT INTO hits VALUES ('2025-04-04', 'b', 1); DROP TABLE hits");
  other_.Query("ALTER TABLE hits DROP EVENTS BEFORE '2025-04-01'; COMPACT hits");
  Rows("COMMIT");
  EXPECT_EQ(Rows("SHOW TABLES"), "");
}

TEST_F(TransactionTest, ATableThatIsReplacedByItsCopyLosesNoCommit) {
  Rows("CREATE TABLE t AS SELECT 1::BIGINT AS n");
  const auto meanwhile = [&](Result arguments, Output& output) {
    other_.Query("INSERT INTO t VALUES (2)");
    output.AppendRow({arguments.Get<int64_t>(0, 0)});
  };
  database_.Register(ScalarFunction{"meanwhile", {TypeId::kBigInt}, TypeId::kBigInt, meanwhile});
  EXPECT_FAILS(Rows("CREATE OR REPLACE TABLE t AS SELECT meanwhile(n) AS n FROM t"), kConflict,
               "wrote to");
  EXPECT_EQ(Rows("SELECT sum(n) FROM t"), "3\n");
}

TEST_F(TransactionTest, ARollupThatIsSwappedForACopyConflictsWithALateEvent) {
  for (const char* maintenance : {"", "CHECKPOINT", "COMPACT hits"}) {
    Rows(R"(BEGIN; CREATE TABLE saved AS FROM hits_hourly WHERE hour < '2025-02-01';
            DROP ROLLUP hits_hourly FORCE)");
    other_.Query("INSERT INTO hits VALUES ('2025-01-01', 'a', 100)");
    other_.Query(maintenance);
    EXPECT_FAILS(Rows("COMMIT"), kConflict, "wrote to rollup \"hits_hourly\"");
  }
  EXPECT_EQ(Total(), "311\n");
}

TEST_F(TransactionTest, ADroppedRollupDoesNotConflictWithRowsThatTheEventsKeep) {
  Rows("BEGIN; DROP ROLLUP hits_hourly FORCE");
  other_.Query("INSERT INTO hits VALUES ('2025-03-01', 'a', 100); COMPACT hits");
  Rows("COMMIT");
  EXPECT_EQ(Total(), "110\n");
}

TEST_F(TransactionTest, ADroppedRollupDoesNotConflictWithRowsThatItsSuccessorTakesIn) {
  Rows(R"(BEGIN;
          CREATE ROLLUP daily AS SELECT date_trunc('day', ts), sum(bytes) FROM hits GROUP BY ALL;
          DROP ROLLUP hits_hourly FORCE)");
  other_.Query("INSERT INTO hits VALUES ('2025-01-01', 'a', 100); CHECKPOINT");
  Rows("COMMIT");
  EXPECT_EQ(Total(), "111\n");
}

TEST_F(TransactionTest, ARollupThatFiltersALateEventOutIsNoSuccessor) {
  Rows(R"(BEGIN;
          CREATE ROLLUP of_b AS
          SELECT date_trunc('day', ts), sum(bytes) FROM hits WHERE site = 'b' GROUP BY ALL;
          DROP ROLLUP hits_hourly FORCE)");
  other_.Query("INSERT INTO hits VALUES ('2025-01-01', 'a', 100)");
  EXPECT_FAILS(Rows("COMMIT"), kConflict, "wrote to rollup \"hits_hourly\"");
  EXPECT_EQ(Total(), "111\n");
}

TEST_F(TransactionTest, EventsThatAreRemovedAfterTheRollupCarryNothingOn) {
  constexpr std::string_view kDrops =
      "BEGIN; DROP ROLLUP hits_hourly FORCE; ALTER TABLE hits DROP EVENTS BEFORE '2025-04-01'";
  Rows(kDrops);
  other_.Query("INSERT INTO hits VALUES ('2025-03-02', 'a', 100); CHECKPOINT");
  EXPECT_FAILS(Rows("COMMIT"), kConflict, "wrote to table \"hits\"");
  EXPECT_EQ(Total(), "111\n");

  Rows(kDrops);
  other_.Query("INSERT INTO hits VALUES ('2025-04-02', 'a', 1000)");
  Rows("COMMIT");
  EXPECT_EQ(Total(), "1000\n");
}

}  // namespace
}  // namespace quern::testing
