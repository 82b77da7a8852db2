#include "function/scalars/quotient.h"

#include <bit>
#include <compare>

namespace quern::internal {
namespace {

// A double's 53 bits, one to round by, and one that says whether anything follows.
constexpr int kQuotientBits = 55;

int BitWidthOf(UInt128 value) {
  const auto high = static_cast<uint64_t>(value >> 64);
  return high != 0 ? 128 - std::countl_zero(high)
                   : 64 - std::countl_zero(static_cast<uint64_t>(value));
}

// Holds a number of 38 digits times 10^38.
struct UInt256 {
  UInt128 high = 0;
  UInt128 low = 0;

  // Both are below 2^127.
  static UInt256 Product(UInt128 a, UInt128 b) {
    constexpr UInt128 kLowWord = UINT64_MAX;
    const UInt128 middle = (a >> 64) * (b & kLowWord) + (a & kLowWord) * (b >> 64);
    const UInt128 low = a * b;
    const UInt128 carry = low < (middle << 64) ? 1 : 0;
    return {(a >> 64) * (b >> 64) + (middle >> 64) + carry, low};
  }

  int BitWidth() const { return high != 0 ? 128 + BitWidthOf(high) : BitWidthOf(low); }

  void ShiftLeft(int bits) {
    if (bits >= 128) {
      *this = {low << (bits - 128), 0};
    } else if (bits > 0) {
      *this = {high << bits | low >> (128 - bits), low << bits};
    }
  }

  void Subtract(const UInt256& other) {
    high -= other.high + (low < other.low ? 1 : 0);
    low -= other.low;
  }

  friend auto operator<=>(const UInt256&, const UInt256&) = default;
};

// Both ways find at least kQuotientBits of the quotient, and set the last if there is a remainder.
// Converting that to a double then rounds as the true quotient would. Neither operand is zero.
double DivideByWord(UInt128 dividend, UInt128 divisor) {
  const int shift = 128 - BitWidthOf(dividend);
  dividend <<= shift;
  const UInt128 bits = dividend / divisor | (dividend % divisor != 0 ? 1 : 0);
  return std::ldexp(static_cast<double>(bits), -shift);
}

double DivideBitByBit(UInt256 dividend, UInt256 divisor) {
  const int exponent = dividend.BitWidth() - divisor.BitWidth();
  (exponent > 0 ? divisor : dividend).ShiftLeft(std::abs(exponent));
  uint64_t bits = 0;
  for (int i = 0; i <= kQuotientBits; ++i) {
    const bool fits = dividend >= divisor;
    if (fits) dividend.Subtract(divisor);
    bits = bits << 1 | (fits ? 1 : 0);
    dividend.ShiftLeft(1);
  }
  if (dividend != UInt256()) bits |= 1;
  return std::ldexp(static_cast<double>(bits), exponent - kQuotientBits);
}

}  // namespace

double ExactQuotient::DivideLarge(Int128 dividend, Int128 divisor) const {
  const double sign = (dividend < 0) != (divisor < 0) ? -1 : 1;
  if (dividend == 0) return sign * 0;
  const UInt256 a = UInt256::Product(std::max(dividend, -dividend), dividend_factor_);
  const UInt256 b = UInt256::Product(std::max(divisor, -divisor), divisor_factor_);
  const bool by_word = a.high == 0 && b.BitWidth() <= 128 - kQuotientBits;
  return sign * (by_word ? DivideByWord(a.low, b.low) : DivideBitByBit(a, b));
}

}  // namespace quern::internal
