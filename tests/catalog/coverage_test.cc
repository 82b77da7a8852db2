#include "catalog/coverage.h"

#include <gtest/gtest.h>

#include <random>

namespace quern::internal {
namespace {

TEST(EventTimes, HoldEveryEventInFewSpansAndKeepStraysApart) {
  constexpr int64_t kYear = 365 * kMicrosPerDay;
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<TimeSpan> events = {{70 * kYear, 70 * kYear + 1}, {-50 * kYear, -50 * kYear + 1}};
  TimeSpans times;
  AddEventTimes(times, events);
  for (int i = 0; i < 500; ++i) {
    const auto time = static_cast<int64_t>(random() % 365) * kMicrosPerDay;
    AddEventTimes(times, {&events.emplace_back(time, time + 1), 1});
    ASSERT_LE(times.size(), kMostEventSpans);
    ASSERT_EQ(times, SortedSpans(times));
  }
  for (const TimeSpan event : events) EXPECT_TRUE(Includes(times, event));
  EXPECT_EQ(times.size(), kMostEventSpans);
  EXPECT_FALSE(Overlaps(times, {kYear, 70 * kYear}));
  EXPECT_FALSE(Overlaps(times, {-49 * kYear, 0}));
}

}  // namespace
}  // namespace quern::internal
