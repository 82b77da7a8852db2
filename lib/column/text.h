// Values to text and back.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "column/vector.h"

namespace quern::internal {

// Appends a physical value as a result shows it.
void AppendText(Type type, int64_t value, std::string& out);
void AppendText(Type type, Int128 value, std::string& out);
void AppendText(Type type, double value, std::string& out);
void AppendText(Type type, std::string_view value, std::string& out);
// "NULL" for NULL.
void AppendText(const Vector& vector, size_t row, std::string& out);

// Each parser gives the physical value, or nothing unless all of the text is such a value. They
// do not throw, and take no spaces around the value.

std::string_view TrimSpaces(std::string_view text);

// true, t, yes, y, 1 and false, f, no, n, 0, in any letter case.
std::optional<bool> ParseBoolean(std::string_view text);
// Digits, with an optional sign.
std::optional<int64_t> ParseBigInt(std::string_view text);
std::optional<Int128> ParseUBigInt(std::string_view text);
// Also nan, inf and infinity. A number too large for the type is refused.
std::optional<double> ParseDouble(std::string_view text);
std::optional<double> ParseReal(std::string_view text);

// What to do with digits that a type has no place for.
enum class Excess { kRefuse, kRound };
// Unscaled. It may have an exponent. Halves round away from zero.
std::optional<Int128> ParseDecimal(std::string_view text, int precision, int scale,
                                   Excess excess = Excess::kRefuse);

// 2026-01-31, also with slashes, or with one digit for the month or day.
std::optional<int64_t> ParseDate(std::string_view text);
// A date, and optionally: T or a space, 08:00[:00[.25]], and Z, UTC, an offset such as +05:30
// or a zone such as Europe/Lisbon. Digits past the microsecond are dropped. Sets `offset` to how
// far ahead of UTC it is, if it says.
std::optional<int64_t> ParseTimestamp(std::string_view text,
                                      std::optional<int64_t>* offset = nullptr);
// The same text, as the date and time that it shows, whatever its offset.
struct WrittenTime {
  int64_t day;
  int64_t time_of_day;  // May be 24:00:00.
};
std::optional<WrittenTime> ParseWallClock(std::string_view text);
// 8:00[:00[.25]], and optionally AM or PM.
std::optional<int64_t> ParseTimeOfDay(std::string_view text);
// Such as "1 year 2 months", "1.5 hours", "3 days 04:05:06", "2 weeks ago" or ISO 8601's "PT1H30M".
std::optional<Int128> ParseInterval(std::string_view text);
// 32 hexadecimal digits, with or without hyphens and braces.
std::optional<Int128> ParseUuid(std::string_view text);

// The inverse of a BLOB's text, in which \xFF is a byte. Appends to `out`.
bool ParseBlob(std::string_view text, std::string& out);

bool IsValidUtf8(std::string_view text);
bool IsAscii(std::string_view text);

constexpr bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

// From 0 to 15, or -1.
constexpr int HexDigitValue(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

}  // namespace quern::internal
