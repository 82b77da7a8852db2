// CREATE OR REPLACE ROLLUP among late events and dropped ones, against a table that keeps them all.
#include <random>
#include <thread>

#include "support/api_test.h"

namespace quern::testing {
namespace {

constexpr const char* kBuckets[] = {"date_trunc('hour', ts)", "ts::DATE", "date_trunc('week', ts)",
                                    "date_trunc('month', ts)"};
constexpr const char* kKeys[] = {"", ", a", ", b", ", a, b", ", a % 2"};
constexpr const char* kMetrics[] = {"", ", sum(x)", ", max(x)", ", avg(x), count(DISTINCT x)"};

class ReplaceProperty : public ApiTest, public ::testing::WithParamInterface<int> {
 protected:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  template <size_t kCount>
  std::string OneOf(const char* const (&choices)[kCount]) {
    return choices[Below(kCount)];
  }

  static std::string Day(int day) {
    return "TIMESTAMP '2025-01-01' + to_days(" + std::to_string(day) + ")";
  }

  void Run(const std::string& sql) {
    history_ += sql + ";\n";
    connection_.Query(sql);
  }

  void Replace() {
    Run("CREATE OR REPLACE ROLLUP r AS SELECT " + OneOf(kBuckets) + OneOf(kKeys) + OneOf(kMetrics) +
        ", count(*) FROM t GROUP BY ALL");
  }

  void Insert(int from_day, int days) {
    const std::string rows = " SELECT " + Day(from_day) + " + to_hours((i * 37 + " +
                             std::to_string(Below(99)) + ") % " + std::to_string(24 * days) +
                             "), i % 3, nullif(i % 4, 0), i FROM range(" +
                             (Below(2) == 0 ? "2" : "20") + ") r(i)";
    Run("INSERT INTO t" + rows + "; INSERT INTO oracle" + rows);
  }

  // False if the query is refused. Any answer must be right.
  bool Answers(const std::string& columns, const std::string& where) {
    const auto query = [&](const std::string& table) {
      return "SELECT count(*)" + columns + " FROM " + table + where + " GROUP BY ALL ORDER BY ALL";
    };
    try {
      EXPECT_EQ(Rows(query("t")), Rows(query("oracle"))) << history_ << query("t");
      return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kNotAnswerable) << error.what();
      return false;
    }
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::string history_;
};

TEST_P(ReplaceProperty, EveryQueryThatWasAnsweredStillIs) {
  const bool keeps_events = GetParam() % 3 != 0;
  Run(std::string(
          "CREATE TABLE oracle (ts TIMESTAMP, a INTEGER, b INTEGER, x INTEGER);"
          "CREATE TABLE t (ts TIMESTAMP, a INTEGER, b INTEGER, x INTEGER) PARTITION BY day(ts)") +
      (keeps_events ? "" : " WITH (keep_events = false)"));
  Replace();
  for (int today = 0; today < 100; today += 20) {
    Insert(today, 20);
    if (Below(2) == 0) Insert(0, today + 20);
    if (Below(2) == 0) Run(Below(2) == 0 ? "CHECKPOINT" : "COMPACT");
    if (keeps_events) Run("ALTER TABLE t DROP EVENTS BEFORE " + Day(today + Below(20)));

    std::vector<std::pair<std::string, std::string>> answered;
    for (int i = 0; i < 12; ++i) {
      const std::string columns =
          (i % 3 == 0 ? ", " + OneOf(kBuckets) : "") + OneOf(kKeys) + OneOf(kMetrics);
      const std::string where = i % 2 == 0 ? "" : " WHERE ts >= " + Day(Below(today + 20));
      if (Answers(columns, where)) answered.emplace_back(columns, where);
    }
    Replace();
    for (const auto& [columns, where] : answered) {
      EXPECT_TRUE(Answers(columns, where)) << history_ << columns << where;
    }
    EXPECT_TRUE(Answers("", "")) << history_;
  }
  Run("CHECK DATABASE");
}

INSTANTIATE_TEST_SUITE_P(Seeds, ReplaceProperty, ::testing::Range(0, 6));

using ReplaceRollup = ApiTest;

TEST_F(ReplaceRollup, TakesInALoadThatBeganBeforeIt) {
  CreateHits();
  connection_.Query(R"(
    INSERT INTO hits VALUES ('2025-12-01', 'a', 1), ('2025-12-02', 'a', 1);
    ALTER TABLE hits DROP EVENTS BEFORE '2025-12-02')");
  Connection loader = database_.Connect();
  // Enough rows to go straight into segments.
  loader.Query(R"(
    BEGIN;
    INSERT INTO hits SELECT DATE '2025-12-01' + (i // 90000)::INTEGER, 'b', 2 FROM range(270000) r(i))");
  connection_.Query(
      "CREATE OR REPLACE ROLLUP hits_hourly AS SELECT ts::DATE, bytes, count(*) FROM hits GROUP BY "
      "ALL");
  loader.Query("COMMIT");
  EXPECT_EQ(Rows("FROM hits_hourly ORDER BY ALL"),
            "2025-12-02\t1\t1\n2025-12-02\t2\t90000\n2025-12-03\t2\t90000\n");
  EXPECT_EQ(Rows("SELECT site, sum(bytes) FROM hits GROUP BY 1 ORDER BY 1"), "a\t2\nb\t540000\n");
}

TEST_F(ReplaceRollup, LosesNoEventThatArrivesMeanwhile) {
  CreateHits();
  connection_.Query(R"(
    INSERT INTO hits VALUES ('2025-12-01', 'a', 1), ('2025-12-30', 'a', 1);
    ALTER TABLE hits DROP EVENTS BEFORE '2025-12-20')");
  std::atomic<bool> is_done = false;
  int64_t sent = 2;
  std::thread writer([&, connection = database_.Connect()]() mutable {
    for (; !is_done; sent += 2) {
      connection.Query("INSERT INTO hits VALUES ('2025-12-02', 'b', 1), ('2025-12-31', 'b', 1)");
    }
  });
  for (int round = 0; round < 6; ++round) {
    EXPECT_NO_THROW(connection_.Query(
        "CREATE OR REPLACE ROLLUP hits_hourly AS SELECT ts::DATE, count(*), sum(bytes + " +
        std::to_string(round) + "), max(bytes * " + std::to_string(round) +
        ") FROM hits GROUP BY ALL; CHECKPOINT"));
  }
  is_done = true;
  writer.join();
  EXPECT_EQ(connection_.Query("SELECT sum(n) FROM (SELECT site, sum(bytes) n FROM hits GROUP BY 1)")
                .Get<int64_t>(0, 0),
            sent);
  connection_.Query("CHECK DATABASE");
}

}  // namespace
}  // namespace quern::testing
