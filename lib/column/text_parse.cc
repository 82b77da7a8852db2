// The parsers of text.h, but for those of time.
#include <simdjson.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "column/number.h"
#include "column/text.h"

namespace quern::internal {
namespace {

constexpr uint64_t kTopBits = 0x8080'8080'8080'8080;

// Returns whether it was a minus.
bool TakeSign(std::string_view& text) {
  if (text.empty() || (text[0] != '-' && text[0] != '+')) return false;
  const bool negative = text[0] == '-';
  text.remove_prefix(1);
  return negative;
}

std::string_view TakeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && IsDecimalDigit(text[count])) ++count;
  const std::string_view digits(text.data(), count);
  text.remove_prefix(count);
  return digits;
}

std::optional<uint64_t> ParseDigits(std::string_view text) {
  constexpr size_t kDigitsThatAlwaysFit = 19;
  uint64_t value = 0;
  if (text.empty() || text.size() > kDigitsThatAlwaysFit) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
  }
  for (const char c : text) {
    if (!IsDecimalDigit(c)) return std::nullopt;
    value = value * 10 + static_cast<uint64_t>(c - '0');
  }
  return value;
}

template <typename Float>
std::optional<double> ParseFloat(std::string_view text) {
  const bool negative = TakeSign(text);
  if (text.empty() || text[0] == '-' || text.back() == ')') return std::nullopt;
  Float value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (end != text.end()) return std::nullopt;
  // Out of range: too large, or so small that it is zero.
  if (error != std::errc() && ParseDecimal(text, 1, 0, Excess::kRound) != 0) return std::nullopt;
  return negative ? -value : value;
}

// Eight hexadecimal digits at once, since a branch on each random digit would often be
// mispredicted. The first is in the lowest byte. Sets bits of `invalid` unless all are digits.
uint64_t ValueOfHexWord(uint64_t digits, uint64_t& invalid) {
  constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
  // Sets the top bit of each ASCII byte that is in the range.
  const auto within = [](uint64_t bytes, uint64_t low, uint64_t high) {
    return (bytes + (0x80 - low) * kEachByte) & ~(bytes + (0x7F - high) * kEachByte);
  };
  const uint64_t valid = within(digits, '0', '9') | within(digits | 0x20 * kEachByte, 'a', 'f');
  invalid |= (~valid | digits) & kTopBits;
  uint64_t value = __builtin_bswap64((digits & 0x0F * kEachByte) + (digits >> 6 & kEachByte) * 9);
  value = (value | value >> 4) & 0x00FF'00FF'00FF'00FF;
  value = (value | value >> 8) & 0x0000'FFFF'0000'FFFF;
  return (value | value >> 16) & 0xFFFF'FFFF;
}

// Only the form with 8, 4, 4, 4 and 12 digits.
std::optional<Int128> ParseUsualUuid(std::string_view text) {
  if (text.size() != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' ||
      text[23] != '-') {
    return std::nullopt;
  }
  uint64_t invalid = 0;
  const auto value_at = [&](size_t first_four, size_t last_four) {
    const uint64_t last = LoadUnaligned<uint32_t>(&text[last_four]);
    return ValueOfHexWord(last << 32 | LoadUnaligned<uint32_t>(&text[first_four]), invalid);
  };
  const uint64_t high = value_at(0, 4) << 32 | value_at(9, 14);
  const uint64_t low = value_at(19, 24) << 32 | value_at(28, 32);
  if (invalid != 0) return std::nullopt;
  return static_cast<Int128>((UInt128{high} << 64 | low) ^ UInt128{1} << 127);
}

}  // namespace

std::string_view TrimSpaces(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<bool> ParseBoolean(std::string_view text) {
  for (const std::string_view word : {"true", "t", "1", "yes", "y"}) {
    if (SameName(text, word)) return true;
  }
  for (const std::string_view word : {"false", "f", "0", "no", "n"}) {
    if (SameName(text, word)) return false;
  }
  return std::nullopt;
}

std::optional<int64_t> ParseBigInt(std::string_view text) {
  const bool negative = TakeSign(text);
  const std::optional<uint64_t> size = ParseDigits(text);
  if (!size || *size > uint64_t{INT64_MAX} + negative) return std::nullopt;
  return static_cast<int64_t>(negative ? -*size : *size);
}

std::optional<Int128> ParseUBigInt(std::string_view text) {
  const bool negative = TakeSign(text);
  const std::optional<uint64_t> size = ParseDigits(text);
  if (!size || (negative && *size != 0)) return std::nullopt;
  return *size;
}

std::optional<double> ParseDouble(std::string_view text) { return ParseFloat<double>(text); }
std::optional<double> ParseReal(std::string_view text) { return ParseFloat<float>(text); }

std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale, Excess excess) {
  const bool negative = TakeSign(text);
  const std::string_view whole = TakeDigits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = TakeDigits(text);
  }
  if (whole.empty() && fraction.empty()) return std::nullopt;

  // How many more digits go before the point of the unscaled value.
  int64_t places = static_cast<int64_t>(whole.size()) + scale;
  if (!text.empty()) {
    const std::optional<int64_t> exponent = ParseBigInt(text.substr(1));
    if ((text[0] | 0x20) != 'e' || !exponent) return std::nullopt;
    places += std::clamp(*exponent, INT64_MIN / 2, INT64_MAX / 2);
  }

  const Int128 full = kPowersOfTen[precision - 1];
  Int128 value = 0;
  for (const std::string_view digits : {whole, fraction}) {
    for (const char digit : digits) {
      if (places > 0) {
        if (value >= full) return std::nullopt;
        value = value * 10 + (digit - '0');
      } else if (excess == Excess::kRefuse) {
        if (digit != '0') return std::nullopt;
      } else if (places == 0) {
        value += digit >= '5';
      }
      --places;
    }
  }
  if (places > 0 && value != 0) {
    if (places > precision || value >= kPowersOfTen[precision - places]) return std::nullopt;
    value *= kPowersOfTen[places];
  }
  if (value >= kPowersOfTen[precision]) return std::nullopt;
  return negative ? -value : value;
}

std::optional<Int128> ParseUuid(std::string_view text) {
  if (const std::optional<Int128> usual = ParseUsualUuid(text)) return usual;
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  UInt128 bits = 0;
  size_t digits = 0;
  for (const char c : text) {
    if (c == '-' && digits % 4 == 0 && digits % 32 != 0) continue;
    if (HexDigitValue(c) < 0) return std::nullopt;
    bits = bits << 4 | static_cast<unsigned>(HexDigitValue(c));
    ++digits;
  }
  if (digits != 32) return std::nullopt;
  return static_cast<Int128>(bits ^ UInt128{1} << 127);
}

bool ParseBlob(std::string_view text, std::string& out) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      out += text[i];
      continue;
    }
    if (i + 3 >= text.size() || text[i + 1] != 'x') return false;
    const int high = HexDigitValue(text[i + 2]);
    const int low = HexDigitValue(text[i + 3]);
    if (high < 0 || low < 0) return false;
    out += static_cast<char>(high << 4 | low);
    i += 3;
  }
  return true;
}

bool IsAscii(std::string_view text) {
  const char* const p = text.data();
  const size_t size = text.size();
  uint64_t bits = 0;
  if (size >= 8) {
    for (size_t at = 0; at + 8 < size; at += 8) bits |= LoadUnaligned<uint64_t>(p + at);
    bits |= LoadUnaligned<uint64_t>(p + size - 8);
  } else if (size >= 4) {
    bits = LoadUnaligned<uint32_t>(p) | LoadUnaligned<uint32_t>(p + size - 4);
  } else if (size > 0) {
    bits = static_cast<uint8_t>(p[0] | p[size / 2] | p[size - 1]);
  }
  return (bits & kTopBits) == 0;
}

bool IsValidUtf8(std::string_view text) {
  // Most values are short and ASCII, and calling the library would take longer than seeing that.
  return (text.size() <= 64 && IsAscii(text)) || simdjson::validate_utf8(text.data(), text.size());
}

}  // namespace quern::internal
