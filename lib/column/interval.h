// An INTERVAL is months, days and microseconds, held as one Int128. The high 64 bits are its whole
// length in microseconds, with months of 30 days, so that intervals order as the integers do. The
// low bits hold the months and days. Zero is the empty interval.
#pragma once

#include <optional>

#include "base/integer.h"
#include "base/time_grain.h"

namespace quern::internal {

inline constexpr int64_t kDaysPerIntervalMonth = 30;

struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;
};

// Nothing if a part, or the whole length, is out of range (about 292,000 years).
constexpr std::optional<Int128> PackInterval(Int128 months, Int128 days, Int128 micros) {
  if (months != static_cast<int32_t>(months) || days != static_cast<int32_t>(days) ||
      micros != static_cast<int64_t>(micros)) {
    return std::nullopt;
  }
  const Int128 length = (months * kDaysPerIntervalMonth + days) * kMicrosPerDay + micros;
  if (length != static_cast<int64_t>(length)) return std::nullopt;
  return length << 64 | Int128{static_cast<uint32_t>(months)} << 32 | static_cast<uint32_t>(days);
}

// In microseconds, with months of 30 days.
constexpr int64_t IntervalLength(Int128 packed) { return static_cast<int64_t>(packed >> 64); }

constexpr Interval UnpackInterval(Int128 packed) {
  const auto months = static_cast<int32_t>(packed >> 32);
  const auto days = static_cast<int32_t>(packed);
  const Int128 whole_days = months * kDaysPerIntervalMonth + days;
  return {months, days, static_cast<int64_t>(IntervalLength(packed) - whole_days * kMicrosPerDay)};
}

// Nothing if the result is out of range.
std::optional<int64_t> AddInterval(int64_t timestamp, Interval interval);

}  // namespace quern::internal
