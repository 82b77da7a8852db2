// A system clock that is wrong, in one run or in many, and hosts that are down for long.
#include <gtest/gtest.h>

#include "base/calendar.h"
#include "base/text.h"
#include "catalog/coverage.h"
#include "change/bound_repair.h"
#include "store/disk_store.h"
#include "store/memory_store.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

constexpr int64_t kHour = kMicrosPerHour;
constexpr int64_t kDay = kMicrosPerDay;
constexpr int64_t kTenYears = 3650 * kDay;

struct FakeMachine final : SystemClock {
  int64_t Now() const override { return real + error; }
  int64_t Uptime() const override { return real - booted; }
  std::string BootId() const override { return Concat(boots); }

  int64_t real = ToDays({2025, 1, 1}) * kDay + 12 * kHour;
  int64_t error = 0;
  int64_t booted = real;
  int boots = 0;
};

// What happens between two looks at the clock.
enum class Between { kNothing, kRestart, kReboot };

class ClockTest : public ::testing::Test {
 protected:
  ClockTest() { Open(); }

  void Open() { client_.emplace(engine_.emplace(store_, EngineOptions{.system_clock = machine_})); }

  void Pass(int64_t time, int64_t error, Between between) {
    if (between != Between::kNothing) engine_.reset();
    machine_->real += time;
    machine_->error = error;
    if (between == Between::kReboot) {
      ++machine_->boots;
      machine_->booted = machine_->real;
    }
    if (between != Between::kNothing) Open();
    Do("CHECKPOINT");
  }

  std::string Do(std::string_view sql) { return client_->Do(sql); }

  void Create(std::string_view name, std::string_view retention = "2 hours") {
    Do(Concat("CREATE TABLE ", name, " (ts TIMESTAMP NOT NULL, n BIGINT) PARTITION BY hour(ts) ",
              "WITH (retention = '", retention, "')"));
  }

  // An event whose time is right, whatever the clock shows. Gives "rows expired".
  std::string Insert(std::string_view name, int64_t age = 0) {
    return Do(Concat("INSERT INTO ", name, " VALUES ('", Datum::Timestamp(machine_->real - age),
                     "', 1)"));
  }

  std::string Count(std::string_view name) { return Do(Concat("SELECT count(*) FROM ", name)); }

  const std::shared_ptr<FakeMachine> machine_ = std::make_shared<FakeMachine>();
  std::shared_ptr<Store> store_ = MakeMemoryStore();
  std::optional<Engine> engine_;
  std::optional<SqlClient> client_;
};

class ClockRunsTest : public ClockTest, public ::testing::WithParamInterface<Between> {};

TEST_P(ClockRunsTest, AClockThatIsWrongForADayDestroysNothing) {
  Create("t", "30 hours");
  for (const int64_t error : {kTenYears, 40 * kDay, 20 * kHour, -kTenYears, -3 * kDay}) {
    SCOPED_TRACE(error);
    Do("DELETE FROM t");
    Insert("t");
    Pass(0, error, GetParam());
    for (int i = 0; i < 4; ++i) {
      Pass(6 * kHour, error, GetParam());
      EXPECT_EQ(Insert("t"), "1 0");
    }
    Pass(0, 0, GetParam());
    EXPECT_EQ(Insert("t"), "1 0");
    EXPECT_EQ(Count("t"), "6");
  }
}

TEST_P(ClockRunsTest, NorDoesOneThatKeepsJumping) {
  Create("t");
  Insert("t");
  for (int i = 0; i < 6; ++i) {
    Pass(kMicrosPerMinute, kTenYears + i % 2 * 20 * kHour, GetParam());
  }
  for (int i = 2; i < 6; ++i) Pass(kMicrosPerMinute, i * kTenYears, GetParam());
  EXPECT_EQ(Count("t"), "1");
}

TEST_F(ClockTest, ShorteningARetentionNeedsForceUnderAWrongClockToo) {
  Create("t", "30 days");
  Do(R"(CREATE ROLLUP r WITH (retention = '1 year') AS
        SELECT date_trunc('day', ts), count(*) FROM t GROUP BY ALL)");
  EXPECT_EQ(Insert("t", 100 * kDay), "1 0");
  Pass(0, kTenYears, Between::kRestart);
  EXPECT_FAILS(Do("ALTER ROLLUP r SET (retention = '60 days')"), kInvalid, "FORCE");
  EXPECT_EQ(Count("t"), "1");
}

TEST_P(ClockRunsTest, WhatIsDefinedMeanwhileTakesLaterEvents) {
  Create("t", "30 days");
  Insert("t");
  Pass(0, kTenYears, GetParam());
  Create("made");
  Do(R"(ALTER TABLE t SET (retention = '1 day');
        CREATE ROLLUP r WITH (retention = '1 day') AS
        SELECT date_trunc('hour', ts), count(*) FROM t GROUP BY ALL)");
  EXPECT_EQ(Insert("made"), "1 0");
  EXPECT_FAILS(Do("ALTER TABLE t DROP EVENTS BEFORE now() - INTERVAL 30 DAY"), kInvalid, "clock");
  Do("ALTER TABLE t DROP EVENTS BEFORE TIMESTAMP '2024-12-31'");
  Pass(kHour, 0, GetParam());
  Insert("t");
  Insert("made");
  EXPECT_EQ(Count("t") + Count("r") + Count("made"), "222");
}

TEST_P(ClockRunsTest, ADatabaseThatIsMadeMeanwhileTakesLaterEvents) {
  for (const int64_t error : {kTenYears, 20 * kDay}) {
    engine_.reset();
    store_ = MakeMemoryStore();
    machine_->error = error;
    Open();
    Create("t", "30 days");
    Do("INSERT INTO t VALUES (now(), 1)");
    Pass(kHour, 0, GetParam());
    EXPECT_EQ(Insert("t", 29 * kDay), "1 0");
    EXPECT_EQ(Insert("t", 31 * kDay), "1 1");
    Pass(kHour, error, GetParam());
    EXPECT_EQ(Count("t"), "2");
  }
}

TEST_P(ClockRunsTest, AJumpThatLastsIsBelievedAfterADay) {
  Create("t", "30 days");
  Insert("t");
  Pass(0, 40 * kDay, GetParam());
  for (int hours = 2; hours <= 26; hours += 2) {
    EXPECT_EQ(Count("t"), "1") << hours;
    Pass(2 * kHour, 40 * kDay, GetParam());
  }
  EXPECT_EQ(Count("t"), "0");
}

INSTANTIATE_TEST_SUITE_P(Runs, ClockRunsTest,
                         ::testing::Values(Between::kNothing, Between::kRestart, Between::kReboot));

TEST_F(ClockTest, ARightClockDelaysNothingUnlessTheMachineWasOff) {
  Create("t");
  for (const Between between : {Between::kNothing, Between::kRestart}) {
    Insert("t");
    Pass(4 * kHour, 0, between);
    EXPECT_EQ(Count("t"), "0");
  }
}

TEST_F(ClockTest, AHostThatOnlyRunsBrieflyExpiresADayLate) {
  Create("t");
  for (int run = 0; run < 60; ++run) {
    Insert("t");
    Pass(kHour, 0, Between::kReboot);
  }
  EXPECT_EQ(Count("t"), Concat(25 + 2));
}

TEST_F(ClockTest, AFolderWithoutARecordGoesByTheTimesOfItsFiles) {
  const testing::ScratchFolder folder;
  engine_.reset();
  store_ = OpenDiskStore("db", {.sync = false});
  machine_->real = MakeSystemClock()->Now();
  client_.emplace(engine_.emplace(store_, EngineOptions{.clock = [&] { return machine_->real; }}));
  Create("t");
  Insert("t");
  Pass(0, kTenYears, Between::kRestart);
  Pass(0, kTenYears, Between::kRestart);
  EXPECT_EQ(Count("t"), "1");
}

// A host's clock is believed at once, so it can put bounds where a wrong clock once did.
class FutureBoundTest : public ClockTest {
 protected:
  FutureBoundTest() {
    OpenWithHostClock();
    Create("t", "30 days");
  }

  void OpenWithHostClock() {
    const auto clock = [this] { return machine_->Now(); };
    client_.emplace(engine_.emplace(store_, EngineOptions{.clock = clock}));
  }

  // The segment and the tail each keep an expired row beside a live one.
  void ExpireAll() {
    const std::string both = "INSERT INTO t VALUES (now(), 10), (now() + INTERVAL 3650 DAY, 100)";
    Do(both + "; CHECKPOINT;" + both);
    machine_->error = kTenYears;
    EXPECT_EQ(Insert("t"), Concat("1 ", engine_->Latest()->HasName("r") ? 0 : 1));
    Do("INSERT INTO t VALUES (now(), 100)");
    machine_->error = 0;
  }
};

TEST_F(FutureBoundTest, TheNextWriteRepairsItAndNoExpiredRowComesBack) {
  ExpireAll();
  OpenWithHostClock();
  EXPECT_EQ(Insert("t"), "1 0");
  EXPECT_EQ(Do("SELECT sum(n) FROM t"), "301");
  Pass(0, 0, Between::kRestart);
  EXPECT_EQ(Do("COMPACT t; SELECT sum(n) FROM t"), "301");
}

TEST_F(FutureBoundTest, TimeThatOnlyARollupHoldsDoesNotReadAsEmpty) {
  Do("CREATE ROLLUP r AS SELECT date_trunc('day', ts), sum(n) FROM t GROUP BY ALL");
  ExpireAll();
  Do("ALTER TABLE t SET (retention = '30 days')");
  Insert("t");
  Insert("t", -kDay);
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(Do("SELECT sum(n) FROM t"), "323");
    EXPECT_FAILS(Do("SELECT max(n) FROM t"), kNotAnswerable, "are gone");
    EXPECT_EQ(Do("SELECT n FROM t WHERE ts >= '2025-01-02' AND ts < '2026-01-01'"), "1");
    Pass(0, 0, Between::kRestart);
  }
}

TEST_F(FutureBoundTest, TheYearsUpToAStrayEventOfVersion1AreFoundEmpty) {
  Do("CREATE ROLLUP r AS SELECT date_trunc('day', ts), sum(n) FROM t GROUP BY ALL");
  ExpireAll();
  Table table = *engine_->Latest()->GetTable("t");
  const int64_t now = machine_->real;
  table.event_times = {{.to = now + kTenYears + 1}};
  RepairBounds(table, {now, now, now}, engine_->context());
  EXPECT_TRUE(Covers(table.events, {now + kDay, now + kTenYears - kDay}));
  EXPECT_FALSE(Covers(table.events, {now, now + 1}));
}

}  // namespace
}  // namespace quern::internal
