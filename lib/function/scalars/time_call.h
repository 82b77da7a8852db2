// What the functions of time share.
#pragma once

#include "base/calendar.h"
#include "function/scalars/registry.h"

namespace quern::internal {

inline constexpr std::string_view kMonthNames[] = {"January",   "February", "March",    "April",
                                                   "May",       "June",     "July",     "August",
                                                   "September", "October",  "November", "December"};
inline constexpr std::string_view kDayNames[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                                 "Friday", "Saturday", "Sunday"};
inline constexpr std::string_view kHalvesOfDay[] = {"AM", "PM"};

// Throws kInvalid unless the argument, which is not NULL, is a constant such as 'hour'.
TimeGrain UnitArgument(const ScalarCall& call, size_t arg);

[[noreturn]] void FailTimeRange(std::string_view what);

inline int64_t CheckedTimestamp(Int128 time) {
  if (time < kFirstTimestamp || time >= Int128{kDayLimit} * kMicrosPerDay) {
    FailTimeRange("TIMESTAMP");
  }
  return static_cast<int64_t>(time);
}

// Microseconds since midnight. Throws kData if a day has no such time.
int64_t ClockFromParts(int64_t hour, int64_t minute, double seconds);

// A TIME as a TIMESTAMP of 1970-01-01, and back. 24:00:00 stays after all other times.
ExprPtr TimeOfDayAsTimestamp(ExprPtr time);
ExprPtr TimestampAsTimeOfDay(ExprPtr time);

// What a DATE's or TIMESTAMP's physical value counts.
constexpr int64_t MicrosPerStep(Type type) { return type == TypeId::kDate ? kMicrosPerDay : 1; }

}  // namespace quern::internal
