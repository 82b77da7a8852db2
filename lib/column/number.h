// The ranges of the exact number types.
#pragma once

#include <array>
#include <limits>

#include "column/physical.h"

namespace quern::internal {

inline constexpr int kMaxDecimalDigits = 38;

inline constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// Integers, UBIGINT and DECIMAL.
constexpr bool IsExactNumber(Type type) { return IsNumber(type) && !IsFloat(type); }

// Of physical values; both ends are in it.
struct ExactRange {
  Int128 least;
  Int128 most;

  constexpr bool Holds(Int128 value) const { return value >= least && value <= most; }
};

constexpr ExactRange RangeOf(Type type) {
  switch (type.id()) {
    case TypeId::kBoolean:
      return {0, 1};
    case TypeId::kTinyInt:
      return {INT8_MIN, INT8_MAX};
    case TypeId::kSmallInt:
      return {INT16_MIN, INT16_MAX};
    case TypeId::kInteger:
      return {INT32_MIN, INT32_MAX};
    case TypeId::kUBigInt:
      return {0, UINT64_MAX};
    case TypeId::kDecimal:
      return {1 - kPowersOfTen[type.precision()], kPowersOfTen[type.precision()] - 1};
    default:
      return {INT64_MIN, INT64_MAX};
  }
}

// The narrowest DECIMAL that holds every value of an exact number type.
inline Type AsDecimal(Type type) {
  int precision = 1;
  while (kPowersOfTen[precision] <= RangeOf(type).most) ++precision;
  return Type::Decimal(precision, type.scale());
}

// Halves round away from zero. The divisor is positive.
template <typename T>
constexpr T RoundedDiv(T value, T divisor) {
  const T rest = value % divisor;
  return value / divisor + (rest > (divisor - 1) / 2) - (-rest > (divisor - 1) / 2);
}

}  // namespace quern::internal
