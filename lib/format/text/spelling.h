// The ways in which people write numbers, times and missing values, beyond those of SQL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/options.h"

namespace quern::internal {

// Empty, or a word such as NA, n/a or NULL. It is NULL in any column but one of text.
bool IsMissingValue(std::string_view text);

// As ParseBoolean, and also on and off.
std::optional<bool> ParseSpelledBoolean(std::string_view text);

// The number as SQL writes it, if `text` is one whose decimal mark is `mark`. It may have
// thousands set apart by the other of point and comma, by spaces or by apostrophes.
std::optional<std::string> PlainNumber(std::string_view text, char mark);

// "-7,000" for (7,000) or 7,000-, as ledgers write it.
std::optional<std::string> AccountingNegative(std::string_view text);

struct SpelledTime {
  int64_t micros = 0;
  bool has_clock = false;
  std::optional<int64_t> offset;  // How far the text is ahead of UTC, if it says.

  // The reasons to doubt this reading, which the column's type or its other values may settle.
  bool may_be_version = false;  // 2024.1.3 or 1.2.10.
  bool has_short_year = false;
  bool may_start_with_year = false;  // 25/03/26.
  bool has_unclear_century = false;  // Excel and strptime disagree on the years 30 to 68.
};

// ISO 8601, 31.01.2026, 31 Jan 2026, Sat, January 31, 2026 8:00 PM, 31/Jan/2026:08:00:00 +0100
// and the like. 03/04/2026 is read only in a known order.
std::optional<SpelledTime> ParseSpelledTime(std::string_view text, DateOrder order);

// Digits with no separators: 20260131, and optionally [T]08[00[00]][Z].
std::optional<SpelledTime> ParseCompactTime(std::string_view text);

// An epoch number as microseconds. `digits` is its unit: 0 for seconds, up to 9 for nanoseconds.
std::optional<int64_t> ParseEpoch(std::string_view text, int digits);
// The unit in which an epoch number is a time from 1980 to 2286. At most one is.
std::optional<int> GuessEpochDigits(std::string_view text);

// In any of the spellings above, with either decimal mark or order of day and month.
bool IsSpelledNumber(std::string_view text);
bool IsSpelledTime(std::string_view text);
inline bool IsNumberOrTime(std::string_view text) {
  return IsSpelledNumber(text) || IsSpelledTime(text);
}

}  // namespace quern::internal
