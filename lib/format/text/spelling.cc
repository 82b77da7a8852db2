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

// The position, from 1, of the name that `word` abbreviates to three letters or more; else 0.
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

std::optional<SpelledTime> TakeSpelledDate(SpellingScanner& in, DateOrder order) {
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
  const bool has_dots = !named && gaps[1] == ".";
  SpelledTime date;
  if (digits[0] == 4 && digits[1] <= 2 && digits[2] <= 2) {
    std::swap(day, year);
    date.may_be_version = has_dots;
  } else if ((digits[2] != 4 && digits[2] != 2) || digits[0] > 2 || digits[1] > 2) {
    return std::nullopt;
  } else if (named ? digits[0] == 0 : order == DateOrder::kMonthFirst) {
    std::swap(day, month);
  } else if (!named && order == DateOrder::kUnknown && !has_dots && day != month) {
    return std::nullopt;
  }
  if (digits[2] == 2 && digits[0] != 4) {
    // In "Mar 25 08:00", 08 is the hour.
    if (in.rest().starts_with(':')) return std::nullopt;
    date.has_short_year = true;
    date.may_be_version = has_dots;
    date.may_start_with_year = !named && !has_dots && digits[0] == 2 && parts[0] != parts[2] &&
                               IsValidCivil(2000 + parts[0], parts[1], parts[2]);
    date.has_unclear_century = year >= 30 && year <= 68;
    year += year <= 68 ? 2000 : 1900;
  }
  if (!IsValidCivil(year, month, day)) return std::nullopt;
  date.micros = ToDays({year, static_cast<int>(month), static_cast<int>(day)}) * kMicrosPerDay;
  return date;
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

std::optional<std::string> AccountingNegative(std::string_view text) {
  const bool has_parentheses = text.starts_with('(') && text.ends_with(')');
  if (!has_parentheses && !text.ends_with('-')) return std::nullopt;
  text.remove_suffix(1);
  std::string negative = Concat("-", text.substr(has_parentheses ? 1 : 0));
  if (!IsSpelledNumber(negative)) return std::nullopt;
  return negative;
}

std::optional<SpelledTime> ParseSpelledTime(std::string_view text, DateOrder order) {
  SpelledTime iso{.has_clock = text.find(':') != std::string_view::npos};
  if (const std::optional<int64_t> micros = ParseTimestamp(text, &iso.offset)) {
    iso.micros = *micros;
    return iso;
  }
  SpellingScanner in(text);
  std::optional<SpelledTime> time = TakeSpelledDate(in, order);
  if (!time || in.rest().empty()) return time;
  if (in.AnyOf(", :T").empty()) return std::nullopt;
  const std::optional<std::string> clock = IsoClock(in);
  if (!clock) return std::nullopt;
  // With its own date, since the offset of a named zone depends on it.
  std::string date;
  AppendText(TypeId::kDate, DayOf(time->micros), date);
  const std::optional<int64_t> micros = ParseTimestamp(Concat(date, " ", *clock), &time->offset);
  if (!micros) return std::nullopt;
  time->micros = *micros;
  time->has_clock = iso.has_clock;
  time->may_be_version = false;
  return time;
}

std::optional<SpelledTime> ParseCompactTime(std::string_view text) {
  SpellingScanner in(text);
  std::string digits(in.Digits());
  if (digits.size() == 8 && in.Take("T")) digits += in.Digits();
  if (digits.size() < 8 || digits.size() > 14 || digits.size() % 2 != 0) return std::nullopt;
  if (digits.size() > 8 && !digits.starts_with("19") && !digits.starts_with("20")) {
    return std::nullopt;
  }
  if (!in.rest().empty() && in.rest() != "Z") return std::nullopt;
  digits.resize(14, '0');
  const auto pair = [&](size_t at) { return digits.substr(at, 2); };
  return ParseSpelledTime(Concat(digits.substr(0, 4), '-', pair(4), '-', pair(6), ' ', pair(8), ':',
                                 pair(10), ':', pair(12), in.rest()),
                          DateOrder::kUnknown);
}

std::optional<int64_t> ParseEpoch(std::string_view text, int digits) {
  // The number in billionths, so that dividing by its unit leaves nanoseconds.
  const std::optional<Int128> number = ParseDecimal(text, kMaxDecimalDigits, 9, Excess::kRound);
  if (!number) return std::nullopt;
  const Int128 micros = FloorDiv(*number, kPowersOfTen[digits + 3]);
  const auto narrow = static_cast<int64_t>(micros);
  return narrow == micros && IsValidTimestamp(narrow) ? std::optional(narrow) : std::nullopt;
}

std::optional<int> GuessEpochDigits(std::string_view text) {
  constexpr Int128 kStartOf1980 = 315'532'800;
  const std::optional<Int128> number = ParseDecimal(text, kMaxDecimalDigits, 0, Excess::kRound);
  for (int digits = 0; number && digits <= 9; digits += 3) {
    if (*number >= kStartOf1980 * kPowersOfTen[digits] && *number < kPowersOfTen[10 + digits]) {
      return digits;
    }
  }
  return std::nullopt;
}

bool IsSpelledNumber(std::string_view text) {
  return PlainNumber(text, '.') || PlainNumber(text, ',');
}

bool IsSpelledTime(std::string_view text) {
  return ParseSpelledTime(text, DateOrder::kDayFirst) ||
         ParseSpelledTime(text, DateOrder::kMonthFirst);
}

}  // namespace quern::internal
