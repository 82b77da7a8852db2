// The proleptic Gregorian calendar. Days and microseconds count from 1970-01-01.
#pragma once

#include <cstdint>

#include "base/integer.h"
#include "base/time_grain.h"

namespace quern::internal {

// Dates and timestamps lie less than this many days, about 273,000 years, from 1970.
inline constexpr int64_t kDayLimit = 100'000'000;
inline constexpr int64_t kFirstTimestamp = (1 - kDayLimit) * kMicrosPerDay;

constexpr bool IsValidDate(int64_t days) { return days > -kDayLimit && days < kDayLimit; }
constexpr int64_t DayOf(int64_t micros) { return FloorDiv(micros, kMicrosPerDay); }
constexpr bool IsValidTimestamp(int64_t micros) { return IsValidDate(DayOf(micros)); }
// As in SQL, 24:00:00 is a time: the end of the day.
constexpr bool IsValidTimeOfDay(int64_t micros) { return micros >= 0 && micros <= kMicrosPerDay; }

struct CivilDate {
  int64_t year;  // The year before 1 is 0.
  int month;     // From 1.
  int day;       // From 1.
};

constexpr bool IsLeapYear(int64_t year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

constexpr int DaysInMonth(int64_t year, int month) {
  return month == 2 ? 28 + IsLeapYear(year) : 30 + ((month + month / 8) & 1);
}

// Both conversions count years from March, which puts the leap day last and makes every five
// months 153 days long.
inline constexpr int64_t kDaysPer400Years = 146'097;
inline constexpr int64_t kDaysFromMarchOfYearZero = 719'468;

constexpr int64_t ToDays(CivilDate date) {
  const int64_t year = date.year - (date.month <= 2);
  const int month = date.month + (date.month <= 2 ? 9 : -3);
  const int64_t leap_days =
      (year >> 2) - FloorDiv<int64_t>(year, 100) + FloorDiv<int64_t>(year, 400);
  return year * 365 + leap_days + (153 * month + 2) / 5 + date.day - 1 - kDaysFromMarchOfYearZero;
}

constexpr CivilDate ToCivil(int64_t days) {
  const int64_t quarter_days = 4 * (days + kDaysFromMarchOfYearZero) + 3;
  const int64_t century = FloorDiv(quarter_days, kDaysPer400Years);
  const uint32_t in_century = static_cast<uint32_t>(quarter_days - century * kDaysPer400Years) | 3;
  const uint32_t day_of_year = in_century % 1461 / 4;
  const uint32_t month = (5 * day_of_year + 2) / 153;
  return {.year = 100 * century + in_century / 1461 + (month >= 10),
          .month = static_cast<int>(month >= 10 ? month - 9 : month + 3),
          .day = static_cast<int>(day_of_year - (153 * month + 2) / 5 + 1)};
}

// Whether the calendar has this day, and it is in range.
constexpr bool IsValidCivil(int64_t year, int64_t month, int64_t day) {
  return year > -kDayLimit && year < kDayLimit && month >= 1 && month <= 12 && day >= 1 &&
         day <= DaysInMonth(year, static_cast<int>(month)) &&
         IsValidDate(ToDays({year, static_cast<int>(month), static_cast<int>(day)}));
}

// Months since January 1970, and the first day of such a month.
constexpr int64_t MonthNumber(CivilDate date) { return (date.year - 1970) * 12 + date.month - 1; }
constexpr int64_t FirstDayOfMonth(int64_t month_number) {
  return ToDays({1970 + FloorDiv<int64_t>(month_number, 12),
                 static_cast<int>(FloorMod<int64_t>(month_number, 12)) + 1, 1});
}

// A day that the new month lacks becomes its last.
constexpr int64_t AddMonths(int64_t days, int64_t months) {
  const CivilDate date = ToCivil(days);
  const int64_t month = MonthNumber(date) + months;
  const int64_t same_day = FirstDayOfMonth(month) + date.day - 1;
  const int64_t last_day = FirstDayOfMonth(month + 1) - 1;
  return same_day < last_day ? same_day : last_day;
}

// Monday is 1 and Sunday is 7.
constexpr int64_t IsoWeekday(int64_t days) { return FloorMod<int64_t>(days + 3, 7) + 1; }
constexpr int64_t DayOfYear(int64_t days) { return days - ToDays({ToCivil(days).year, 1, 1}) + 1; }

// A week belongs to the year of its Thursday.
constexpr int64_t IsoYear(int64_t days) { return ToCivil(days + 4 - IsoWeekday(days)).year; }
constexpr int64_t IsoWeek(int64_t days) { return (DayOfYear(days + 4 - IsoWeekday(days)) + 6) / 7; }

}  // namespace quern::internal
