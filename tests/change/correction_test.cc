// What a correction of a few events writes and reads, and that its dirty groups outlast nothing
// that they need.
#include <gtest/gtest.h>

#include "catalog/dirty_groups.h"
#include "support/faulty_store.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

class CorrectionTest : public ::testing::Test {
 protected:
  CorrectionTest() {
    Open();
    Do(R"(
      CREATE TABLE calls (ts TIMESTAMP NOT NULL, id INTEGER, tenant INTEGER, units BIGINT)
        PARTITION BY day(ts);
      CREATE ROLLUP daily AS
        SELECT ts::DATE AS day, tenant, sum(units), max(units), approx_count_distinct(units)
        FROM calls GROUP BY ALL;
      INSERT INTO calls
        SELECT TIMESTAMP '2025-01-01' + i // 300 * INTERVAL 1 DAY, i, i % 100, i FROM range(600);
      CHECKPOINT)");
  }

  void Open() { client_.emplace(engine_.emplace(store_, EngineOptions{})); }
  std::string Do(std::string_view sql) { return client_->Do(sql); }
  Layout Daily() { return engine_->Latest()->GetRollup("daily").rollup->layout; }
  std::string FirstDayOf(int tenant) {
    return Do(
        Concat("SELECT * EXCLUDE (day, tenant) FROM daily WHERE day = '2025-01-01' AND "
               "tenant = ",
               tenant));
  }

  std::shared_ptr<FaultyStore> store_ = std::make_shared<FaultyStore>();
  std::optional<Engine> engine_;
  std::optional<SqlClient> client_;
};

TEST_F(CorrectionTest, IsOneLogRecordAndSurvivesAPowerCut) {
  const size_t files = store_->List().size();
  const uint64_t appends = store_->appends();
  Do("UPDATE calls SET units = 7 WHERE id = 207");
  EXPECT_EQ(store_->appends(), appends + 1);
  EXPECT_EQ(store_->List().size(), files);
  EXPECT_EQ(FirstDayOf(7), "121 107 2");
  store_ = store_->AfterPowerCut();
  Open();
  EXPECT_EQ(FirstDayOf(7), "121 107 2");
  engine_->Check(engine_->context());
}

TEST_F(CorrectionTest, ItsRecordDoesNotGrowWithTheRowsDeletedBefore) {
  const auto record_of_delete = [&](int id) {
    size_t logged = 0;
    store_->on_append = [&](size_t bytes) { logged = bytes; };
    Do(Concat("DELETE FROM calls WHERE id = ", id));
    store_->on_append = nullptr;
    return logged;
  };
  const size_t first = record_of_delete(1);
  Do("DELETE FROM calls WHERE id % 5 = 0 AND id < 300");
  EXPECT_LE(record_of_delete(2), first + 8);
  store_ = store_->AfterPowerCut();
  Open();
  EXPECT_EQ(Do("SELECT count(*) FROM calls WHERE id >= 0"), "538");
}

TEST_F(CorrectionTest, RefreshesOnlyItsGroups) {
  Do("DELETE FROM calls WHERE id IN (207, 508); CHECKPOINT");
  uint64_t written = 0;
  for (const Layout daily = Daily(); const LiveSegment& live : *daily.segments) {
    written += live.segment->info().rows;
  }
  EXPECT_EQ(written, 202);
  EXPECT_TRUE(Daily().dirty.empty());
  EXPECT_EQ(FirstDayOf(7), "114 107 2");
}

TEST_F(CorrectionTest, LeavesFewGroupsDirty) {
  for (int id = 200; id < 280; ++id) {
    Do(Concat("DELETE FROM calls WHERE id = ", id));
    ASSERT_LE(Daily().dirty.size(), kMostDirtyGroups);
  }
  EXPECT_EQ(Do("SELECT sum(units), max(units) FROM calls WHERE ts < '2025-01-02' AND tenant < 80"),
            "14320 179");
}

TEST_F(CorrectionTest, AndTheLossOfItsEventsMayCommitInEitherOrder) {
  SqlClient other(*engine_);
  other.Begin();
  other.Do("ALTER TABLE calls DROP EVENTS BEFORE '2025-01-02'");
  Do("DELETE FROM calls WHERE id = 207");
  other.Commit();
  EXPECT_EQ(FirstDayOf(7), "114 107 2");

  other.Begin();
  other.Do("DELETE FROM calls WHERE tenant = 7 AND ts >= '2025-01-02'");
  Do("ALTER TABLE calls DROP EVENTS BEFORE '2025-01-03'");
  other.Commit();
  EXPECT_EQ(Do("SELECT count(*), (SELECT count(*) FROM calls WHERE tenant = 7) FROM calls"),
            "596 2");
}

TEST_F(CorrectionTest, WhileItsGroupsKeyIsWidenedLeavesALogThatOpens) {
  SqlClient other(*engine_);
  Do("DELETE FROM calls WHERE id = 8");
  other.Begin();
  other.Do("ALTER TABLE calls ALTER COLUMN tenant TYPE BIGINT");
  Do("DELETE FROM calls WHERE id = 207");
  other.Commit();
  engine_->Check(engine_->context());
  store_ = store_->AfterPowerCut();
  Open();
  EXPECT_EQ(FirstDayOf(7), "114 107 2");
}

TEST_F(CorrectionTest, TwoInOneGroupDoNotConflict) {
  SqlClient other(*engine_);
  other.Begin();
  other.Do("UPDATE calls SET units = 0 WHERE id = 207");
  Do("DELETE FROM calls WHERE id = 107; CHECKPOINT");
  other.Commit();
  EXPECT_EQ(FirstDayOf(7), "7 7 2");
}

TEST_F(CorrectionTest, ASumThatNowOverflowsFailsOnlyItsQueries) {
  Do(R"(
    CREATE TABLE big (ts TIMESTAMP NOT NULL, id INTEGER, n DECIMAL(38, 0)) PARTITION BY day(ts);
    CREATE ROLLUP big_daily AS SELECT ts::DATE AS day, sum(n) FROM big GROUP BY ALL;
    INSERT INTO big SELECT '2025-01-01', i, (if(i = 1, '-', '') || repeat('9', 38))::DECIMAL(38, 0)
      FROM range(3);
    CHECKPOINT;
    DELETE FROM big WHERE id = 1;
    CHECKPOINT)");
  EXPECT_THROW(Do("SELECT sum(n) FROM big"), Error);
  Do("DELETE FROM big WHERE id = 2");
  EXPECT_EQ(Do("SELECT sum(n) FROM big"), std::string(38, '9'));
}

}  // namespace
}  // namespace quern::internal
