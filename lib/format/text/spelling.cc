#include "format/text/spelling.h"

#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "column/number.h"
#include "column/text.h"

namespace quern::internal {
namespace {

class SpellingScanner {
 public:
  explicit SpellingScanner(std::string_view text) : rest_(text) {}

  std::string_view rest() const { return rest_; }

  bool Take(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }
  std::string_view Digits() {
    return While([](char c) { return c >= '0' && c <= '9'; });
  }
  std::string_view Letters() {
    return While([](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; });
  }
  std::string_view AnyOf(std::string_view set) {
    return While([&](char c) { return set.find(c) != std::string_view::npos; });
  }

 private:
  template <typename Test>
  std::string_view While(Test test) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, test));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
};

// From 1, going by three letters or more; else 0.
int NumberOfName(std::string_view word, std::span<const std::string_view> names) {
  for (size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
    if (SameName(word, names[i].substr(0, word.size()))) return static_cast<int>(i) + 1;
  }
  return 0;
}

int MonthNamed(std::string_view word) {
  static constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  return NumberOfName(word, kMonths);
}

bool IsWeekdayName(std::string_view word) {
  static constexpr std::array<std::string_view, 7> kWeekdays = {
      "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
  return NumberOfName(word, kWeekdays) != 0;
}

// In days.
std::optional<int64_t> TakeSpelledDate(SpellingScanner& in, DateOrder order) {
  if (SpellingScanner ahead = in; IsWeekdayName(ahead.Letters())) {
    ahead.AnyOf(", ");
    in = ahead;
  }
  std::array<int64_t, 3> parts{};
  std::array<size_t, 3> digits{};  // 0 for the name of a month.
  std::array<std::string_view, 3> gaps;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0 && (gaps[i] = in.AnyOf("/-., ")).empty()) return std::nullopt;
    const std::string_view number = in.Digits();
    digits[i] = number.size();
    parts[i] = number.empty() ? MonthNamed(in.Letters()) : ParseBigInt(number).value_or(0);
  }
  const bool named = digits[0] == 0 || digits[1] == 0;
  const bool punctuated = gaps[1] == gaps[2] && gaps[1] != " " && gaps[1] != ",";
  if ((!named && !punctuated) || digits[2] == 0 || digits[0] + digits[1] == 0) return std::nullopt;

  auto [day, month, year] = parts;
  if (digits[0] == 4 && digits[1] <= 2 && digits[2] <= 2) {
    std::swap(day, year);
  } else if (digits[2] != 4 || digits[0] > 2 || digits[1] > 2) {
    return std::nullopt;
  } else if (named ? digits[0] == 0 : order == DateOrder::kMonthFirst) {
    std::swap(day, month);
  } else if (!named && order == DateOrder::kUnknown && gaps[1] != "." && day != month) {
    return std::nullopt;
  }
  if (!IsValidCivil(year, month, day)) return std::nullopt;
  return ToDays({year, static_cast<int>(month), static_cast<int>(day)});
}

// The rest of the text, as ISO 8601 writes a time of day and its offset.
std::optional<std::string> IsoClock(SpellingScanner& in) {
  const std::string_view hour = in.Digits();
  if (hour.empty() || hour.size() > 2) return std::nullopt;
  int64_t hours = ParseBigInt(hour).value_or(0);
  std::string after_hours(in.AnyOf(":0123456789.,"));
  std::ranges::replace(after_hours, ',', '.');
  if (!in.Take("\u202F")) in.AnyOf(" ");
  SpellingScanner ahead = in;
  if (const std::string half = AsciiLower(ahead.Letters()); half == "am" || half == "pm") {
    if (hours < 1 || hours > 12) return std::nullopt;
    hours = hours % 12 + (half == "pm" ? 12 : 0);
    in = ahead;
    in.AnyOf(" ");
  }
  const bool greenwich = in.Take("GMT") || in.Take("UTC");
  return Concat(hours, after_hours, greenwich && in.rest().empty() ? "Z" : in.rest());
}

}  // namespace

bool IsMissingValue(std::string_view text) {
  static constexpr std::array<std::string_view, 8> kWords = {"na",  "n/a",  "#n/a", "null",
                                                             "nil", "none", "-",    "\\n"};
  if (text.size() > 4) return false;
  return text.empty() ||
         std::ranges::any_of(kWords, [&](std::string_view word) { return SameName(word, text); });
}

std::optional<bool> ParseSpelledBoolean(std::string_view text) {
  if (SameName(text, "on") || SameName(text, "off")) return text.size() == 2;
  return ParseBoolean(text);
}

std::optional<std::string> PlainNumber(std::string_view text, char mark) {
  SpellingScanner in(text);
  std::string out = in.Take("-") || in.Take("\u2212") ? "-" : "";
  if (out.empty()) in.Take("+");
  const std::string_view leading = in.Digits();
  out += leading;
  for (const std::string_view gap : {mark == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F"}) {
    if (!in.rest().starts_with(gap)) continue;
    if (leading.empty() || leading.size() > 3 || leading[0] == '0') return std::nullopt;
    while (in.Take(gap)) {
      const std::string_view group = in.Digits();
      if (group.size() != 3) return std::nullopt;
      out += group;
    }
    break;
  }
  const bool has_mark = in.Take({&mark, 1});
  const std::string_view fraction = in.Digits();
  if (leading.empty() && fraction.empty()) return std::nullopt;
  if (has_mark) out.append(".").append(fraction);
  if (in.Take("e") || in.Take("E")) {
    out += in.Take("-") ? "e-" : "e";
    if (out.back() == 'e') in.Take("+");
    const std::string_view exponent = in.Digits();
    if (exponent.empty()) return std::nullopt;
    out += exponent;
  }
  return in.rest().empty() ? std::optional(out) : std::nullopt;
}

std::optional<SpelledTime> ParseSpelledTime(std::string_view text, DateOrder order) {
  SpelledTime time{.has_clock = text.find(':') != std::string_view::npos};
  std::optional<int64_t> micros = ParseTimestamp(text, &time.offset);
  if (!micros) {
    SpellingScanner in(text);
    const std::optional<int64_t> day = TakeSpelledDate(in, order);
    if (!day) return std::nullopt;
    if (in.rest().empty()) return SpelledTime{*day * kMicrosPerDay};
    if (in.AnyOf(", :T").empty()) return std::nullopt;
    const std::optional<std::string> clock = IsoClock(in);
    if (clock) micros = ParseTimestamp("1970-01-01 " + *clock, &time.offset);
    if (!micros) return std::nullopt;
    *micros += *day * kMicrosPerDay;
  }
  time.micros = *micros;
  return time;
}

std::optional<int64_t> ParseEpoch(std::string_view text, std::optional<int> digits) {
  // The number in billionths, so that dividing by its unit leaves nanoseconds.
  const std::optional<Int128> number = ParseDecimal(text, kMaxDecimalDigits, 9, Excess::kRound);
  for (int unit = 0; number && unit <= 9; unit += 3) {
    const Int128 micros = FloorDiv(*number, kPowersOfTen[unit + 3]);
    const bool is_recent = micros >= 315'532'800 * kMicrosPerSecond && micros < kPowersOfTen[16];
    if (digits ? unit != *digits : !is_recent) continue;
    const auto narrow = static_cast<int64_t>(micros);
    if (narrow == micros && IsValidTimestamp(narrow)) return narrow;
  }
  return std::nullopt;
}

bool IsNumberOrTime(std::string_view text) {
  return PlainNumber(text, '.') || PlainNumber(text, ',') ||
         ParseSpelledTime(text, DateOrder::kDayFirst) ||
         ParseSpelledTime(text, DateOrder::kMonthFirst);
}

}  // namespace quern::internal
