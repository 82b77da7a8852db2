// The ways in which people write numbers, times and missing values, beyond those of SQL.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/options.h"

namespace quern::internal {

// Empty, or a word such as NA, n/a or NULL. It is NULL in any column but one of text.
bool IsMissingValue(std::string_view text);

// Also on and off.
std::optional<bool> ParseSpelledBoolean(std::string_view text);

// The number as SQL writes it, if `text` is one whose decimal mark is `mark`. It may have
// thousands set apart by the other of point and comma, by spaces or by apostrophes.
std::optional<std::string> PlainNumber(std::string_view text, char mark);

struct SpelledTime {
  int64_t micros = 0;
  bool has_clock = false;
  std::optional<int64_t> offset;  // How far the text is ahead of UTC, if it says.
};

// ISO 8601, 31.01.2026, 31 Jan 2026, Sat, January 31, 2026 8:00 PM, 31/Jan/2026:08:00:00 +0100
// and the like. 03/04/2026 is read only in a known order.
std::optional<SpelledTime> ParseSpelledTime(std::string_view text, DateOrder order);

// A number of seconds, or of their thousandths and so on, as microseconds. Without `digits`, the
// unit is the one that gives a time from 1980 to 2286, if there is one.
std::optional<int64_t> ParseEpoch(std::string_view text, std::optional<int> digits);

// In any spelling.
bool IsNumberOrTime(std::string_view text);

}  // namespace quern::internal
