#include "column/interval.h"

#include "base/calendar.h"

namespace quern::internal {

std::optional<int64_t> AddInterval(int64_t timestamp, Interval interval) {
  Int128 days = interval.days;
  if (interval.months != 0) days += AddMonths(DayOf(timestamp), interval.months) - DayOf(timestamp);
  const Int128 sum = timestamp + days * kMicrosPerDay + interval.micros;
  const auto result = static_cast<int64_t>(sum);
  if (result != sum || !IsValidTimestamp(result)) return std::nullopt;
  return result;
}

}  // namespace quern::internal
