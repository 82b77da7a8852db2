// Quotients and rounding, against the same sums done in decimal digits.
#include <gtest/gtest.h>

#include <charconv>
#include <cstdlib>
#include <random>

#include "function/scalars/quotient.h"
#include "function/scalars/rounding.h"

namespace quern::internal {
namespace {

std::string DecimalDigitsOf(Int128 value) {
  std::string digits;
  for (; value > 0 || digits.empty(); value /= 10) {
    digits.insert(0, 1, static_cast<char>('0' + value % 10));
  }
  return digits;
}

// a / b * 10^exponent by long division, which strtod then rounds. Neither is negative.
double QuotientByDigits(Int128 a, Int128 b, int exponent) {
  std::string text = DecimalDigitsOf(a / b) + ".";
  auto rest = static_cast<UInt128>(a % b);
  for (int place = 0; place < 200 && rest != 0; ++place) {
    const UInt128 carried = std::exchange(rest, 0);
    text += '0';
    for (int i = 0; i < 10; ++i) {
      rest += carried;
      if (rest < static_cast<UInt128>(b)) continue;
      rest -= b;
      ++text.back();
    }
  }
  return std::strtod((text + (rest != 0 ? "1e" : "e") + std::to_string(exponent)).c_str(), nullptr);
}

Int128 RandomDigits(std::mt19937_64& random, size_t most) {
  const UInt128 bits = UInt128{random()} << 64 | random();
  return static_cast<Int128>(bits % kPowersOfTen[1 + random() % most]);
}

TEST(ExactQuotient, IsTheNearestDouble) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 6000; ++i) {
    const size_t most = i % 3 == 0 ? 8 : i % 3 == 1 ? 20 : 38;
    const Int128 a = RandomDigits(random, most);
    const Int128 b = std::max<Int128>(RandomDigits(random, most), 1);
    const auto a_scale = static_cast<int>(random() % (most + 1));
    const auto b_scale = static_cast<int>(random() % (most + 1));
    const double expected = QuotientByDigits(a, b, b_scale - a_scale);
    const ExactQuotient quotient(a_scale, b_scale);
    ASSERT_EQ(quotient(a, b), expected) << i;
    ASSERT_EQ(quotient(-a, b), -expected) << i;
    ASSERT_EQ(quotient(-a, -b), expected) << i;
  }
}

TEST(ExactQuotient, DecidesTiesAndTheirNeighbours) {
  std::mt19937_64 random(2);
  for (int i = 0; i < 1000; ++i) {
    // An odd number of 54 bits lies halfway between two doubles.
    const Int128 halfway = random() >> 10 | uint64_t{1} << 53 | 1;
    const Int128 b = (RandomDigits(random, 4) + 1) * kPowersOfTen[random() % 18];
    for (const Int128 a : {halfway * b - 1, halfway * b, halfway * b + 1}) {
      ASSERT_EQ(ExactQuotient(0, 0)(a, b), QuotientByDigits(a, b, 0)) << i;
      // The same quotient, with operands too large for one division.
      const Int128 wide = b * kPowersOfTen[16];
      if (wide < kPowersOfTen[38]) {
        ASSERT_EQ(ExactQuotient(0, 16)(a, wide), QuotientByDigits(a, b, 0)) << i;
      }
    }
  }
}

// Cuts the shortest text of a positive value after `places`, and carries by hand.
double RoundByDigits(double value, int places, bool to_nearest) {
  std::array<char, 32> buffer;
  const std::string shortest(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), value, std::chars_format::scientific).ptr);
  const size_t mark = shortest.find('e');
  std::string digits = "0" + shortest.substr(0, mark);
  std::erase(digits, '.');
  const int kept = std::stoi(shortest.substr(mark + 1)) + 2 + places;
  if (kept <= 0) return 0;
  if (kept >= std::ssize(digits)) return value;
  bool carries = to_nearest && digits[kept] >= '5';
  digits.resize(kept);
  for (size_t i = digits.size(); carries && i-- > 0;) {
    carries = digits[i] == '9';
    digits[i] = carries ? '0' : static_cast<char>(digits[i] + 1);
  }
  return std::strtod((digits + "e" + std::to_string(-places)).c_str(), nullptr);
}

TEST(ShownValue, IsRoundedAndCutByItsText) {
  std::mt19937_64 random(3);
  for (int i = 0; i < 10'000; ++i) {
    // A number at which one of the two steps, and the doubles on both sides of it.
    const int places = static_cast<int>(random() % 60) - 30;
    const std::string text = DecimalDigitsOf(RandomDigits(random, 17) + 1) +
                             (i % 2 == 0 ? ".5e" : "e") +
                             std::to_string(-places - (i % 5 == 0 ? i % 23 : 0));
    const double step = std::strtod(text.c_str(), nullptr);
    for (const double value : {std::nextafter(step, 0.0), step, std::nextafter(step, HUGE_VAL)}) {
      ASSERT_EQ(RoundShownValue(value, places), RoundByDigits(value, places, true)) << text;
      ASSERT_EQ(TruncateShownValue(-value, places), -RoundByDigits(value, places, false)) << text;
    }
  }
}

}  // namespace
}  // namespace quern::internal
