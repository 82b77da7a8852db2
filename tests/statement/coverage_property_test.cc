// Sparse events, some far in the future, while layouts come and go. A model knows which days each
// layout must hold, so a needless refusal fails the test just as a wrong answer does.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>

#include "quern/quern.hpp"
#include "support/scratch_folder.h"

namespace quern {
namespace {

class CoverageTrial {
 public:
  explicit CoverageTrial(uint64_t seed) : random_(seed), path_("db" + std::to_string(seed)) {
    Reopen();
    Run("CREATE TABLE t (ts TIMESTAMP NOT NULL, a BIGINT, b BIGINT) PARTITION BY day(ts);"
        "CREATE ROLLUP counts AS SELECT date_trunc('day', ts), count(*) FROM t GROUP BY ALL");
  }

  void Change() {
    const int kind = Below(12);
    if (kind < 4) return Insert(AnyDay());
    if (kind < 6) return ToggleRollup(kind == 4 ? "a" : "b");
    if (kind < 8) return ToggleEvents();
    if (kind == 8) return DeleteDay(AnyDay());
    if (kind == 9) return DropEventsBefore(Below(kDays));
    if (kind == 10) return Run(Below(2) == 0 ? "CHECKPOINT; CHECK DATABASE" : "COMPACT");
    Reopen();
  }

  // Returns whether it was answered.
  bool Ask() {
    const std::string column = Below(2) == 0 ? "a" : "b";
    const int from = AnyDay();
    const int to = Below(4) == 0 ? kFarDay + 9 : from + 1 + Below(4);
    const auto rollup = rollups_.find(column);
    int64_t sum = 0;
    bool must_answer = true;
    for (const auto& [day, value] : events_) {
      if (day < from || day >= to) continue;
      sum += value;
      must_answer &= kept_.Has(day) || (rollup != rollups_.end() && rollup->second.Has(day));
    }
    const std::string sql = "SELECT coalesce(sum(" + column + "), 0) FROM t" + Where(from, to);
    try {
      EXPECT_EQ(connection_->Query(sql).Text(0, 0), std::to_string(sum)) << script_ << sql;
      return true;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kNotAnswerable) << error.what();
      EXPECT_FALSE(must_answer) << script_ << sql << "\n" << error.what();
      return false;
    }
  }

 private:
  static constexpr int kDays = 10;
  static constexpr int kFarDay = 27'000;

  // The days that a layout must hold.
  struct Days {
    bool Has(int day) const { return day >= from && !lacked.contains(day); }

    int from = 0;
    std::set<int> lacked;
  };

  static std::string Start(int day) {
    return "TIMESTAMP '2025-01-01' + INTERVAL " + std::to_string(day) + " DAY";
  }
  static std::string Where(int from, int to) {
    return " WHERE ts >= " + Start(from) + " AND ts < " + Start(to);
  }

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  int AnyDay() { return Below(5) == 0 ? kFarDay + Below(2) : Below(kDays); }
  bool KeepsEvents() const { return kept_.from < kFarDay; }

  void Run(const std::string& sql) {
    script_ += sql + ";\n";
    EXPECT_NO_THROW(connection_->Query(sql)) << script_;
  }

  void Reopen() {
    connection_.reset();
    database_.emplace(path_, std::vector<std::string>{"threads=1", "sync=off"});
    connection_ = database_->Connect();
  }

  void Insert(int day) {
    const std::string value = std::to_string(events_.emplace(day, 1 + Below(99))->second);
    Run("INSERT INTO t VALUES (" + Start(day) + " + INTERVAL " + std::to_string(Below(24)) +
        " HOUR, " + value + ", " + value + ")");
  }

  void DeleteDay(int day) {
    Run("DELETE FROM t" + Where(day, day + 1));
    events_.erase(day);
    kept_.lacked.erase(day);
    for (auto& [column, days] : rollups_) days.lacked.erase(day);
  }

  void DropEventsBefore(int day) {
    Run("ALTER TABLE t DROP EVENTS BEFORE " + Start(day));
    kept_.from = std::max(kept_.from, day);
  }

  // Of a layout that starts now, and is filled from the events.
  Days NewDays() const {
    Days days = {.from = KeepsEvents() ? kept_.from : 0};
    for (const auto& [day, value] : events_) {
      if (!kept_.Has(day)) days.lacked.insert(day);
    }
    return days;
  }

  void ToggleEvents() {
    Run(std::string("ALTER TABLE t SET (keep_events = ") + (KeepsEvents() ? "false)" : "true)"));
    kept_ = KeepsEvents() ? Days{.from = 2 * kFarDay} : NewDays();
  }

  void ToggleRollup(const std::string& column) {
    if (rollups_.erase(column) > 0) return Run("DROP ROLLUP of_" + column + " FORCE");
    Run("CREATE ROLLUP of_" + column + " AS SELECT date_trunc('day', ts), sum(" + column +
        ") FROM t GROUP BY ALL");
    rollups_[column] = NewDays();
  }

  std::mt19937_64 random_;
  const std::string path_;
  std::optional<Database> database_;
  std::optional<Connection> connection_;
  std::string script_;
  std::multimap<int, int> events_;  // Each one's day and value.
  Days kept_;
  std::map<std::string, Days> rollups_;  // By the column that each sums.
};

// --gtest_random_seed=N tries other histories.
TEST(CoverageProperty, OnlyTimeWhoseEventsAreLackedIsRefused) {
  constexpr uint64_t kTrials = 8;
  const testing::ScratchFolder folder;
  const uint64_t first_seed = GTEST_FLAG_GET(random_seed) * kTrials;
  int refused = 0;
  for (uint64_t seed = first_seed; seed < first_seed + kTrials; ++seed) {
    CoverageTrial trial(seed);
    for (int step = 0; step < 40 && !HasFailure(); ++step) {
      trial.Change();
      for (int i = 0; i < 2; ++i) refused += trial.Ask() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 20);
}

}  // namespace
}  // namespace quern
