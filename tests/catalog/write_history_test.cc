#include "catalog/write_history.h"

#include <gtest/gtest.h>

#include <random>

#include "base/calendar.h"

namespace quern::internal {
namespace {

TEST(WriteHistory, NeverHidesAWrite) {
  std::mt19937 random(1);
  WriteHistory history;
  std::vector<int64_t> times;
  for (int64_t step = 0; step < 300; ++step) {
    const int64_t lateness = random() % 8 == 0 ? static_cast<int64_t>(random() % 100) : 0;
    history.Add({times.emplace_back((step - lateness) * kMicrosPerHour)});
    int64_t earliest = kEndOfTime;
    for (size_t seen = times.size(); seen-- > 0;) {
      earliest = std::min(earliest, times[seen]);
      ASSERT_LE(history.Since(seen).earliest, earliest);
    }
    ASSERT_EQ(history.Since(history.count()), WriteSummary{});
  }
}

TEST(WriteHistory, AnOldLateEventDoesNotCountAgainstLaterWrites) {
  WriteHistory history;
  history.Add({.earliest = 0, .deletes = true});
  constexpr int64_t kToday = 100 * kMicrosPerDay;
  for (int hour = 0; hour < 100; ++hour) history.Add({kToday + hour * kMicrosPerHour});
  EXPECT_EQ(history.Since(1), WriteSummary{kToday});
  EXPECT_EQ(history.Since(0), (WriteSummary{0, true}));
}

}  // namespace

}  // namespace quern::internal
