// The parsers of text.h for dates, timestamps and intervals.
#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "column/interval.h"
#include "column/number.h"
#include "column/text.h"

namespace quern::internal {
namespace {

// A read that does not match gives a harmless value and spoils the whole text, which keeps the path
// of valid text short.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : at_(text.begin()), end_(text.end()) {}

  bool at_end() const { return at_ == end_; }
  bool ok() const { return ok_; }
  char Peek() const { return at_end() ? '\0' : *at_; }
  void Require(bool holds) { ok_ &= holds; }

  bool Take(char c) {
    if (at_end() || *at_ != c) return false;
    ++at_;
    return true;
  }

  template <typename Predicate>
  std::string_view TakeWhile(Predicate wanted) {
    const char* start = at_;
    at_ = std::find_if_not(at_, end_, wanted);
    return {start, at_};
  }

  void SkipSpaces() {
    while (Take(' ')) continue;
  }

  std::string_view Word() {
    return TakeWhile([](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; });
  }

  template <int kLeast, int kMost>
  int64_t Number() {
    int64_t value = 0;
    int digits = 0;
#pragma GCC unroll 6
    for (; digits < kMost; ++digits) {
      if (!IsDecimalDigit(Peek())) break;
      value = value * 10 + (*at_++ - '0');
    }
    Require(digits >= kLeast);
    return value;
  }

  int64_t Date() {
    const int64_t year = Take('-') ? -Number<4, 6>() : Number<4, 6>();
    const char separator = Peek() == '/' ? '/' : '-';
    Require(Take(separator));
    const auto month = static_cast<int>(Number<1, 2>());
    Require(Take(separator));
    const auto day = static_cast<int>(Number<1, 2>());
    const int64_t days = ToDays({year, month, day});
    Require(month >= 1 && month <= 12 && day >= 1 && day <= DaysInMonth(year, month) &&
            IsValidDate(days));
    return ok_ ? days : 0;
  }

  // What follows the hours and their colon.
  int64_t MinutesAndSeconds() {
    const int64_t minutes = Number<2, 2>();
    const bool has_seconds = Take(':');
    const int64_t seconds = has_seconds ? Number<2, 2>() : 0;
    Require(minutes < 60 && seconds < 60);
    int64_t micros = 0;
    if (has_seconds && Take('.')) {
      const char* start = at_;
      micros = Number<1, 6>();
      micros *= static_cast<int64_t>(kPowersOfTen[6 - (at_ - start)]);
      TakeWhile(IsDecimalDigit);
    }
    return minutes * kMicrosPerMinute + seconds * kMicrosPerSecond + micros;
  }

  int64_t Offset() {
    SkipSpaces();
    const bool negative = Take('-');
    if (!negative && !Take('+')) {
      const std::string_view word = Word();
      Require(SameName(word, "Z") || SameName(word, "UTC"));
      return 0;
    }
    const int64_t hours = Number<2, 2>();
    const int64_t minutes = Take(':') || !at_end() ? Number<2, 2>() : 0;
    const int64_t seconds = Take(':') ? Number<2, 2>() : 0;
    Require(hours < 24 && minutes < 60 && seconds < 60);
    return ((hours * 60 + minutes) * 60 + seconds) * (negative ? -1 : 1) * kMicrosPerSecond;
  }

 private:
  const char* at_;
  const char* end_;
  bool ok_ = true;
};

// Adds up counts of units. A fraction of a month becomes days, and one of a day becomes time.
struct IntervalSum {
  static constexpr int kCountDigits = 28;
  static constexpr int kCountScale = 9;
  static constexpr Int128 kOne = kPowersOfTen[kCountScale];

  bool Add(Int128 count, const TimeGrain& unit) {
    const bool is_days = unit.micros % kMicrosPerDay == 0;
    const Int128 new_months = count * unit.months;
    const Int128 new_days =
        new_months % kOne * kDaysPerIntervalMonth + count * (unit.micros / kMicrosPerDay);
    months += new_months / kOne;
    days += new_days / kOne;
    micros += RoundedDiv(is_days ? new_days % kOne * kMicrosPerDay : count * unit.micros, kOne);
    return PackInterval(months, days, micros).has_value();
  }

  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;
};

}  // namespace

std::optional<int64_t> ParseDate(std::string_view text) {
  TimeScanner in(text);
  const int64_t days = in.Date();
  if (!in.ok() || !in.at_end()) return std::nullopt;
  return days;
}

std::optional<int64_t> ParseTimestamp(std::string_view text, std::optional<int64_t>* offset) {
  TimeScanner in(text);
  int64_t time = in.Date() * kMicrosPerDay;
  std::optional<int64_t> ahead;
  if (in.Take(' ') || in.Take('T') || in.Take('t')) {
    const int64_t hours = in.Number<1, 2>();
    in.Require(in.Take(':'));
    const int64_t clock = hours * kMicrosPerHour + in.MinutesAndSeconds();
    in.Require(clock <= kMicrosPerDay);
    if (!in.at_end()) ahead = in.Offset();
    time += clock - ahead.value_or(0);
  }
  if (!in.ok() || !in.at_end() || !IsValidTimestamp(time)) return std::nullopt;
  if (offset != nullptr) *offset = ahead;
  return time;
}

std::optional<int64_t> ParseWallClock(std::string_view text) {
  std::optional<int64_t> offset;
  const std::optional<int64_t> time = ParseTimestamp(text, &offset);
  if (!time) return std::nullopt;
  const int64_t shown = *time + offset.value_or(0);
  return IsValidTimestamp(shown) ? std::optional(shown) : std::nullopt;
}

std::optional<Int128> ParseInterval(std::string_view text) {
  TimeScanner in(text);
  IntervalSum sum;
  do {
    const std::string_view number =
        in.TakeWhile([](char c) { return IsDecimalDigit(c) || c == '.' || c == '-' || c == '+'; });
    const std::optional<Int128> count =
        ParseDecimal(number, IntervalSum::kCountDigits, IntervalSum::kCountScale, Excess::kRound);
    std::optional<TimeGrain> unit = TimeGrain{.micros = kMicrosPerHour};
    if (in.Take(':')) {
      sum.micros += number.starts_with('-') ? -in.MinutesAndSeconds() : in.MinutesAndSeconds();
    } else {
      in.SkipSpaces();
      unit = TimeGrain::Named(in.Word());
    }
    if (!in.ok() || !count || !unit || !sum.Add(*count, *unit)) return std::nullopt;
    in.Take(',');
    in.SkipSpaces();
  } while (!in.at_end() && (in.Peek() | 0x20) != 'a');

  if (in.at_end()) return PackInterval(sum.months, sum.days, sum.micros);
  if (!SameName(in.Word(), "ago") || !in.at_end()) return std::nullopt;
  return PackInterval(-sum.months, -sum.days, -sum.micros);
}

}  // namespace quern::internal
