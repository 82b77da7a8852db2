// Values that Arrow and Parquet hold alike, and differently from Quern.
#pragma once

#include <cmath>

#include "base/calendar.h"
#include "base/error.h"
#include "column/number.h"
#include "column/vector.h"

namespace quern::internal {

inline double FromHalfFloat(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return bits >> 15 != 0 ? -size : size;
}

// As RangeOf, but also for dates and times.
inline ExactRange ValidRangeOf(Type type) {
  if (type == TypeId::kDate) return {1 - kDayLimit, kDayLimit - 1};
  if (type == TypeId::kTime) return {0, kMicrosPerDay};
  if (type != TypeId::kTimestamp) return RangeOf(type);
  return {Int128{1 - kDayLimit} * kMicrosPerDay, Int128{kDayLimit} * kMicrosPerDay - 1};
}

// Throws kData if a TIME is 24:00:00.
inline void RefuseEndOfDay(const Vector& times) {
  for (size_t row = 0; row < times.size(); ++row) {
    if (times.IsNull(row) || times.At<int64_t>(row) < kMicrosPerDay) continue;
    Fail(ErrorCode::kData, "Arrow and Parquet have no time 24:00:00; cast it to INTERVAL");
  }
}

// A UUID is big-endian. Quern flips its top bit, so that it orders as a signed number.
inline constexpr size_t kUuidBytes = 16;
inline constexpr UInt128 kUuidSignBit = UInt128{1} << 127;

inline Int128 UuidFromBytes(const char* bytes) {
  UInt128 bits = 0;
  for (size_t i = 0; i < kUuidBytes; ++i) bits = bits << 8 | static_cast<uint8_t>(bytes[i]);
  return static_cast<Int128>(bits ^ kUuidSignBit);
}

inline void StoreBigEndian(UInt128 bits, char* out) {
  for (int shift = 120; shift >= 0; shift -= 8) *out++ = static_cast<char>(bits >> shift);
}

}  // namespace quern::internal
