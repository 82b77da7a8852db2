// How a column's codes stand for its values.
//
// In a segment every value is a code: a number that sorts as the values do, except in an unsorted
// dictionary. So one set of kernels filters and groups all types, and a predicate on values is a
// range of codes.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "column/number.h"

namespace quern::internal {

// The codes from `low` to `high`, inclusive.
struct CodeRange {
  uint64_t low;
  uint64_t high;
};

// Powers up to this one fit 64 bits, and are exact as doubles.
inline constexpr int kLargestPowerOfTen = 18;

inline double PowerOfTen(int exponent) {
  return static_cast<double>(static_cast<int64_t>(kPowersOfTen[exponent]));
}

// The integer nearest to value * divisor, which is less than 2^51 in size. Adding 1.5 * 2^52 leaves
// a double no bits for a fraction.
inline double Scaled(double value, double divisor) { return value * divisor + 0x1.8p52 - 0x1.8p52; }

// Whether some small integer over `divisor` is exactly `value`. None gives -0.0.
inline bool IsScaledExactly(double value, double divisor) {
  const double scaled = Scaled(value, divisor);
  return (std::abs(scaled) < 0x1p50) &
         (std::bit_cast<int64_t>(scaled / divisor) == std::bit_cast<int64_t>(value));
}

// Except in a dictionary, a code stands for the number base + step * code, and `kind` says what
// that number means.
struct Coding {
  // These numbers are stored: add to the end only.
  enum class Kind : uint8_t {
    kInteger,             // The value itself.
    kScaled,              // A double: the number over 10^exponent.
    kFloatBits,           // A double's OrderedBits.
    kDictionary,          // A position among the sorted distinct values.
    kUnsortedDictionary,  // A position among the distinct values, which follow the rows' order.
  };
  static constexpr int kLargestExponent = 9;

  Kind kind = Kind::kInteger;
  int64_t base = 0;
  uint64_t step = 1;
  uint8_t exponent = 0;
  uint64_t null_code = 0;  // The values have the codes below it.

  bool has_dictionary() const { return kind >= Kind::kDictionary; }
  int64_t NumberOf(uint64_t code) const { return static_cast<int64_t>(base + step * code); }
  double divisor() const { return PowerOfTen(exponent); }
};

}  // namespace quern::internal
