// Dividing exact numbers with a single rounding.
#pragma once

#include <algorithm>
#include <cmath>

#include "column/number.h"

namespace quern::internal {

// Gives the double nearest to the quotient of two unscaled values, with ties to even.
class ExactQuotient {
 public:
  // Every integer of a smaller magnitude is a double.
  static constexpr double kExactInDouble = 0x1p53;

  ExactQuotient(int dividend_scale, int divisor_scale)
      : dividend_factor_(kPowersOfTen[std::max(divisor_scale - dividend_scale, 0)]),
        divisor_factor_(kPowersOfTen[std::max(dividend_scale - divisor_scale, 0)]),
        dividend_float_factor_(static_cast<double>(dividend_factor_)),
        divisor_float_factor_(static_cast<double>(divisor_factor_)) {}

  // Each argument is an int64_t or an Int128. The divisor is not zero.
  template <typename A, typename B>
  double operator()(A dividend, B divisor) const {
    const auto narrow_dividend = static_cast<int64_t>(dividend);
    const auto narrow_divisor = static_cast<int64_t>(divisor);
    const double a = static_cast<double>(narrow_dividend) * dividend_float_factor_;
    const double b = static_cast<double>(narrow_divisor) * divisor_float_factor_;
    // When both are exact, the processor's division is the only rounding.
    if (narrow_dividend == dividend && narrow_divisor == divisor &&
        std::max(std::abs(a), std::abs(b)) < kExactInDouble) [[likely]] {
      return a / b;
    }
    return DivideLarge(dividend, divisor);
  }

 private:
  double DivideLarge(Int128 dividend, Int128 divisor) const;

  // These bring both operands to one scale.
  Int128 dividend_factor_;
  Int128 divisor_factor_;
  double dividend_float_factor_;
  double divisor_float_factor_;
};

}  // namespace quern::internal
