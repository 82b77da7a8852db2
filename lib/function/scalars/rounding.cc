#include "function/scalars/rounding.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "column/number.h"
#include "column/text.h"

namespace quern::internal {
namespace {

constexpr auto kExactFloatPowersOfTen = [] {
  std::array<double, 23> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// `size` is finite and not negative.
double DropDigitsOfText(double size, int places, bool to_nearest) {
  std::array<char, 32> buffer;
  const std::string_view text(
      buffer.data(),
      std::to_chars(buffer.begin(), buffer.end(), size, std::chars_format::scientific).ptr);
  const size_t mark = text.find('e');
  int64_t digits = 0;
  int64_t exponent = ParseBigInt(text.substr(mark + 1)).value_or(0) + 1;
  for (const char c : text.substr(0, mark)) {
    if (c == '.') continue;
    digits = digits * 10 + (c - '0');
    --exponent;
  }
  const int64_t dropped = -places - exponent;
  if (dropped <= 0) return size;
  constexpr int64_t kMoreThanAllDigits = 18;
  const auto divisor = static_cast<int64_t>(kPowersOfTen[std::min(dropped, kMoreThanAllDigits)]);
  const int64_t kept = to_nearest ? RoundedDiv(digits, divisor) : digits / divisor;
  return ParseDouble(Concat(kept, "e", -places)).value_or(INFINITY);
}

double DropDigits(double size, int places, bool to_nearest) {
  const size_t power_index = std::abs(places);
  if (power_index >= kExactFloatPowersOfTen.size()) {
    return DropDigitsOfText(size, places, to_nearest);
  }
  const double power = kExactFloatPowersOfTen[power_index];
  const double scaled = places < 0 ? size / power : size * power;
  constexpr double kFourteenDigits = 1e14;
  if (scaled >= kFourteenDigits) return DropDigitsOfText(size, places, to_nearest);

  // The result steps up at a threshold of at most 15 digits. So short a number is the text of its
  // own nearest double, and comparing with that double is comparing the texts.
  const auto unscale = [=](double units) { return places < 0 ? units * power : units / power; };
  const auto above = static_cast<double>(static_cast<int64_t>(scaled + (to_nearest ? 1 : 0.5)));
  const double threshold = unscale(to_nearest ? above - 0.5 : above);
  return unscale(above - (size < threshold ? 1 : 0));
}

double DropDigitsKeepingSign(double value, int64_t places, bool to_nearest) {
  constexpr int64_t kPastAllDigits = 400;
  if (!std::isfinite(value)) return value;
  const auto bounded = static_cast<int>(std::clamp(places, -kPastAllDigits, kPastAllDigits));
  return std::copysign(DropDigits(std::abs(value), bounded, to_nearest), value);
}

}  // namespace

double RoundShownValue(double value, int64_t places) {
  return DropDigitsKeepingSign(value, places, /*to_nearest=*/true);
}

double TruncateShownValue(double value, int64_t places) {
  return DropDigitsKeepingSign(value, places, /*to_nearest=*/false);
}

double WidenByText(double real) {
  std::string text;
  AppendText(TypeId::kReal, real, text);
  return ParseDouble(text).value_or(real);
}

}  // namespace quern::internal
