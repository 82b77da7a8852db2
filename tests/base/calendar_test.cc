#include "base/calendar.h"

#include <gtest/gtest.h>

#include <chrono>
#include <ctime>

#include "base/text.h"

namespace quern::internal {
namespace {

TEST(Calendar, AgreesWithTheStandardLibrary) {
  for (int64_t day = -11'000'000; day < 11'000'000; day += std::abs(day) < 30'000 ? 1 : 997) {
    const std::chrono::year_month_day expected{std::chrono::sys_days(std::chrono::days(day))};
    const CivilDate date = ToCivil(day);
    ASSERT_EQ(date.year, static_cast<int>(expected.year()));
    ASSERT_EQ(date.month, static_cast<unsigned>(expected.month()));
    ASSERT_EQ(date.day, static_cast<unsigned>(expected.day()));
    ASSERT_EQ(ToDays(date), day);
    ASSERT_EQ(
        DaysInMonth(date.year, date.month),
        static_cast<unsigned>((expected.year() / expected.month() / std::chrono::last).day()));
  }
}

TEST(Calendar, NumbersWeeksAsTheCLibraryDoes) {
  for (int64_t day = -8000; day < 8000; ++day) {
    const std::time_t seconds = day * 86'400;
    std::tm parts;
    std::array<char, 32> expected;
    ASSERT_GT(std::strftime(expected.data(), expected.size(), "%G %-V %u %-j",
                            gmtime_r(&seconds, &parts)),
              0);
    ASSERT_EQ(Concat(IsoYear(day), " ", IsoWeek(day), " ", IsoWeekday(day), " ", DayOfYear(day)),
              expected.data());
  }
}

TEST(Calendar, AddingMonthsStopsAtTheLastDay) {
  EXPECT_EQ(AddMonths(ToDays({2024, 1, 31}), 1), ToDays({2024, 2, 29}));
  EXPECT_EQ(AddMonths(ToDays({2024, 2, 29}), -12), ToDays({2023, 2, 28}));
  EXPECT_EQ(AddMonths(ToDays({1969, 12, 15}), 2), ToDays({1970, 2, 15}));
}

}  // namespace
}  // namespace quern::internal
