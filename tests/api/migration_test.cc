// Rollups that format version 1 computed with functions that have since been corrected.
#include <gtest/gtest.h>

#include <filesystem>

#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

// The parameter says whether the database is opened read-only, and so cannot be rebuilt.
class Version1Rollups : public ::testing::TestWithParam<bool> {
 protected:
  Version1Rollups() {
    std::filesystem::copy(QUERN_SOURCE_DIR "/tests/migration/corrected-functions/folder", "db");
    Open("db", GetParam());
  }

  void Open(const std::string& path, bool read_only) {
    if (database_) database_->Close();
    database_.emplace(path, std::vector<std::string>{
                                "threads=1", read_only ? "read_only=true" : "read_only=false"});
    connection_ = database_->Connect();
  }

  std::string Rows(std::string_view sql) { return connection_->Query(sql).ToString(); }

  ScratchFolder folder_;
  std::optional<Database> database_;
  std::optional<Connection> connection_;
};

TEST_P(Version1Rollups, ADefinitionSaysWhatItComputed) {
  EXPECT_EQ(Rows("FROM billing"), "2026-03-01 00:00:00\t1.30\n");
  const auto by_month = [&](const std::string& origin) {
    return Rows("SELECT time_bucket(INTERVAL 1 MONTH, ts, TIMESTAMP '" + origin +
                "'), sum(cents), sum(price) FROM sales GROUP BY ALL");
  };
  EXPECT_EQ(by_month("2026-01-01"), "2026-03-01 00:00:00\t150\t1.30\n");
  EXPECT_EQ(by_month("2026-01-15"), "2026-02-15 00:00:00\t150\t1.30\n");

  EXPECT_EQ(Rows("SELECT DISTINCT due, year(parsed) FROM dates"), "2026-02-28\t26\n");
  EXPECT_EQ(Rows("SELECT DISTINCT due::DATE FROM sales WHERE ts >= '2026-03-02'"), "2026-03-01\n");
  EXPECT_FAILS(Rows("SELECT DISTINCT due::DATE FROM sales"), kNotAnswerable, "dates");
  EXPECT_EQ(Rows("SELECT due::TIMESTAMP::DATE, count(*) FROM sales GROUP BY 1"), "2026-02-28\t4\n");
  EXPECT_EQ(Rows("SELECT DISTINCT year(strptime(year_text, '%-Y-%m-%d')) FROM sales"), "26\n");
}

TEST_P(Version1Rollups, KeptEventsGiveCorrectedRowsAndOlderRowsStay) {
  const auto expect_answers = [&] {
    EXPECT_EQ(Rows("SELECT rate, shown FROM rounded ORDER BY day"), "1.0\t0.3\n1.01\t0.4\n");
    EXPECT_EQ(Rows("SELECT sum(round(rate, 2)) FROM sales GROUP BY ts::DATE ORDER BY ts::DATE"),
              "1.0\n1.01\n");
    EXPECT_EQ(Rows("SELECT day(ts), floor(price / 0.10), count(*) FROM sales GROUP BY ALL "
                   "ORDER BY ALL"),
              "1\t2.0\t1\n1\t3.0\t1\n2\t3.0\t2\n");
    EXPECT_EQ(Rows("SELECT step::VARCHAR, count(*) FROM sales WHERE ts >= '2026-03-02' "
                   "GROUP BY 1 ORDER BY 1"),
              "-0.0\t1\n0.0\t1\n");
    Rows("CHECK DATABASE");
  };
  expect_answers();
  Rows("BACKUP TO 'copy'");
  Open("copy", /*read_only=*/true);
  expect_answers();
  Open("copy", /*read_only=*/false);
  Rows("ALTER TABLE sales DROP EVENTS BEFORE '2026-03-03'");
  expect_answers();
}

TEST_P(Version1Rollups, QuotientsStillServeTheQueriesThatDefinedThem) {
  EXPECT_EQ(
      Rows("SELECT sum(cents / 100.0), sum(bytes / 1024), sum(bytes::DOUBLE / 1e3) FROM sales"),
      "1.5\t2.0\t2.048\n");
  EXPECT_EQ(Rows("SELECT DISTINCT mean FROM plain"), "0.325\n");
}

TEST_P(Version1Rollups, TheyTakeNewEventsAndWiderColumns) {
  Open("db", /*read_only=*/false);
  Rows(R"(DROP ROLLUP quotients FORCE;
          ALTER TABLE sales ALTER COLUMN cents TYPE BIGINT;
          INSERT INTO sales (ts, price, cents, rate) VALUES ('2026-03-20', 1, 5000000000, 1.005))");
  Open("db", GetParam());
  EXPECT_EQ(Rows("FROM billing"), "2026-03-01 00:00:00\t2.30\n");
  EXPECT_EQ(
      Rows("SELECT sum(cents), (SELECT rate FROM rounded WHERE day = '2026-03-20') FROM sales"),
      "5000000150\t1.01\n");
  Rows("CHECK DATABASE");
}

INSTANTIATE_TEST_SUITE_P(ReadOnly, Version1Rollups, ::testing::Bool());

}  // namespace
}  // namespace quern::testing
