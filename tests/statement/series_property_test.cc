// counter_increase, time_integral and time_weighted_avg, against a loop over the sorted readings,
// while readings arrive late and the events are sealed, compacted and dropped.
#include <map>
#include <random>
#include <set>

#include "support/api_test.h"

namespace quern::testing {
namespace {

constexpr int kMinutesPerDay = 24 * 60;
constexpr int kDays = 4;

// Minutes and values. They are small integers, so that every total is exact.
using Readings = std::multiset<std::pair<int, int>>;

std::string TimeSql(int minute) {
  return "TIMESTAMP '2025-06-01' + to_minutes(" + std::to_string(minute) + ")";
}

class SeriesProperty : public ApiTest, public ::testing::WithParamInterface<int> {
 protected:
  SeriesProperty() {
    connection_.Query(R"(
      CREATE TABLE readings (ts TIMESTAMP NOT NULL, host INTEGER, x INTEGER) PARTITION BY day(ts);
      CREATE ROLLUP totals AS SELECT time_bucket(INTERVAL 6 HOUR, ts) AS bucket, host,
                                     counter_increase(ts, x) FROM readings GROUP BY ALL)");
  }

  int Below(int limit) { return static_cast<int>(random_() % limit); }

  void Insert(int count, int from_day, int to_day) {
    std::string sql = "INSERT INTO readings VALUES ";
    for (int i = 0; i < count; ++i) {
      const int minute = from_day * kMinutesPerDay + 20 * Below((to_day - from_day) * 72);
      const int host = Below(2);
      const int value = Below(50);
      hosts_[host].emplace(minute, value);
      sql += (i > 0 ? ", (" : "(") + TimeSql(minute) + ", " + std::to_string(host) + ", " +
             std::to_string(value) + ")";
    }
    connection_.Query(sql);
  }

  // False if the query is refused. Any answer must be right.
  bool Answers(int host, int from_day, int to_day) {
    double increase = 0;
    double integral = 0;
    const auto first = hosts_[host].lower_bound({from_day * kMinutesPerDay, 0});
    const auto end = hosts_[host].lower_bound({to_day * kMinutesPerDay, 0});
    if (first == end) return true;
    for (auto at = first, next = std::next(first); next != end; at = next++) {
      increase += next->second >= at->second ? next->second - at->second : next->second;
      integral += 60.0 * at->second * (next->first - at->first);
    }
    const double seconds = 60.0 * (std::prev(end)->first - first->first);
    try {
      const Result totals = connection_.Query(
          "SELECT counter_increase(ts, x), time_integral(ts, x), "
          "coalesce(time_weighted_avg(ts, x), 0) FROM readings WHERE host = ? AND ts >= " +
              TimeSql(from_day * kMinutesPerDay) + " AND ts < " + TimeSql(to_day * kMinutesPerDay),
          {host});
      EXPECT_EQ(totals.Get<double>(0, 0), increase);
      EXPECT_EQ(totals.Get<double>(0, 1), integral);
      EXPECT_DOUBLE_EQ(totals.Get<double>(0, 2), seconds > 0 ? integral / seconds : 0);
      return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kNotAnswerable) << error.what();
      return false;
    }
  }

  void DropEventsBefore(int day) {
    connection_.Query("ALTER TABLE readings DROP EVENTS BEFORE " + TimeSql(day * kMinutesPerDay));
  }

  void SealOrCompact() {
    if (const int choice = Below(3); choice < 2)
      connection_.Query(choice ? "COMPACT" : "CHECKPOINT");
  }

  std::mt19937 random_{static_cast<unsigned>(GetParam())};
  std::map<int, Readings> hosts_;
};

TEST_P(SeriesProperty, IsExactUnlessAReadingArrivedAfterItsNeighboursWereGone) {
  for (int kept_from = 0; kept_from < kDays; DropEventsBefore(++kept_from)) {
    for (int round = 0; round < 3; ++round) {
      SealOrCompact();
      Insert(1 + Below(30), kept_from, kDays);
      EXPECT_TRUE(Answers(Below(2), Below(2), kDays - Below(2)));
    }
    connection_.Query("CHECK DATABASE");
  }
  for (int round = 0; round < 6; ++round) {
    Insert(2, 1, 2);
    SealOrCompact();
    Answers(round % 2, 0, kDays);
    EXPECT_TRUE(Answers(round % 2, 0, 1));
    EXPECT_TRUE(Answers(round % 2, 2, kDays));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SeriesProperty, ::testing::Range(0, 4));

using SeriesFolding = ApiTest;

TEST_F(SeriesFolding, LeavesOnlyTotalsOnceTheEventsAreGone) {
  connection_.Query(R"(
    CREATE TABLE readings (ts TIMESTAMP NOT NULL, host INTEGER, x DOUBLE) PARTITION BY day(ts);
    CREATE ROLLUP totals AS SELECT ts::DATE AS day, host, time_integral(ts, x) FROM readings GROUP BY ALL;
    INSERT INTO readings SELECT TIMESTAMP '2025-06-01' + to_seconds(i * 10), i % 2, sqrt(i) FROM range(17280) r(i);
    CHECKPOINT)");
  const auto bytes = [&] {
    return connection_.Query("SELECT bytes FROM quern_rollups()").Get<int64_t>(0, 0);
  };
  const int64_t unfolded = bytes();
  const std::string by_host =
      "SELECT round(time_integral(ts, x)) FROM readings GROUP BY host ORDER BY host";
  const std::string totals = Rows(by_host);
  connection_.Query("ALTER TABLE readings DROP EVENTS BEFORE '2025-06-03'; COMPACT");
  EXPECT_LT(bytes(), unfolded / 20);
  EXPECT_EQ(Rows(by_host), totals);

  EXPECT_FAILS(Rows("SELECT time_integral(ts, x) FROM readings"), kNotAnswerable, "another series");
  connection_.Query("INSERT INTO readings VALUES ('2025-06-02 12:00:05', 0, 1)");
  for (int round = 0; round < 2; ++round, connection_.Query("COMPACT")) {
    EXPECT_FAILS(Rows(by_host), kNotAnswerable, "from 2025-06-02 00:00:00 to 2025-06-02 23:59:40");
    EXPECT_EQ(Rows("SELECT count(*) FROM readings"), "17281\n");
  }
}

}  // namespace
}  // namespace quern::testing
