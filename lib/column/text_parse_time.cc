// The parsers of text.h for dates, times and intervals.
#include <algorithm>

#include "base/calendar.h"
#include "base/text.h"
#include "base/zones.h"
#include "column/interval.h"
#include "column/number.h"
#include "column/text.h"

namespace quern::internal {
namespace {

// A read that does not match returns a harmless value and marks the whole text as invalid. Callers
// check once, at the end, which keeps the path of valid text short.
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

  int64_t Clock() {
    const int64_t hours = Number<1, 2>();
    Require(Take(':'));
    const int64_t time = hours * kMicrosPerHour + MinutesAndSeconds();
    Require(IsValidTimeOfDay(time));
    return time;
  }

  // Sets `offset` if the text has an offset or a zone.
  WrittenTime DateAndTime(std::optional<int64_t>& offset) {
    WrittenTime written = {Date(), 0};
    const bool has_space = Take(' ');
    if (!has_space && !Take('T') && !Take('t')) return written;
    if (!has_space || Peek() < 'A') written.time_of_day = Clock();
    if (!at_end()) offset = Offset(written.day * kMicrosPerDay + written.time_of_day);
    return written;
  }

  // A count of units in an interval, as it is written.
  std::string_view Count() {
    return TakeWhile([](char c) { return IsDecimalDigit(c) || c == '.' || c == '-' || c == '+'; });
  }

 private:
  // The rest of the text is the name. Abbreviations are refused: CET is one offset to some
  // programs and follows summer time in others, and CST has three meanings.
  int64_t OffsetOfZone(int64_t wall_time) {
    const std::string_view name = TakeWhile([](char) { return true; });
    if (SameName(name, "Z") || SameName(name, "UTC") || SameName(name, "GMT")) return 0;
    Require(std::ranges::any_of(name, [](char c) { return c == '/' || c >= 'a'; }));
    const std::optional<Zone> zone = ok_ ? Zone::Find(name) : std::nullopt;
    Require(zone.has_value());
    return zone ? wall_time - zone->FromLocal(wall_time) : 0;
  }

  int64_t Offset(int64_t wall_time) {
    SkipSpaces();
    const bool negative = Take('-');
    if (!negative && !Take('+')) return OffsetOfZone(wall_time);
    const int64_t hours = Number<2, 2>();
    const int64_t minutes = Take(':') || !at_end() ? Number<2, 2>() : 0;
    const int64_t seconds = Take(':') ? Number<2, 2>() : 0;
    Require(hours < 24 && minutes < 60 && seconds < 60);
    return ((hours * 60 + minutes) * 60 + seconds) * (negative ? -1 : 1) * kMicrosPerSecond;
  }

  const char* at_;
  const char* end_;
  bool ok_ = true;
};

// Adds up counts of units. A fraction of a month becomes days, and one of a day becomes time.
struct IntervalSum {
  static constexpr int kCountDigits = 28;
  static constexpr int kCountScale = 9;
  static constexpr Int128 kOne = kPowersOfTen[kCountScale];

  bool Add(std::string_view number, const TimeGrain& unit) {
    const std::optional<Int128> count =
        ParseDecimal(number, kCountDigits, kCountScale, Excess::kRound);
    return count && Add(*count, unit);
  }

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

  std::optional<Int128> Pack(int sign) const {
    return PackInterval(sign * months, sign * days, sign * micros);
  }

  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;
};

struct IsoUnit {
  char letter;
  std::string_view name;
};

// Adds counts that are each followed by the letter of their unit, in the order of `units`.
void AddIsoCounts(TimeScanner& in, std::span<const IsoUnit> units, IntervalSum& sum) {
  while (in.ok() && !in.at_end() && in.Peek() != 'T') {
    const std::string_view count = in.Count();
    const auto unit = std::ranges::find(units, in.Peek(), &IsoUnit::letter);
    if (unit == units.end()) return in.Require(false);
    in.Take(unit->letter);
    in.Require(sum.Add(count, TimeGrain::Named(unit->name).value_or(TimeGrain())));
    units = {unit + 1, units.end()};
  }
}

// ISO 8601's other form of a duration, which looks like a timestamp: 0001-02-03T04:05:06.
void AddIsoFields(TimeScanner& in, IntervalSum& sum) {
  const int64_t years = in.Number<4, 4>();
  in.Require(in.Take('-'));
  sum.months = 12 * years + in.Number<2, 2>();
  in.Require(in.Take('-'));
  sum.days = in.Number<2, 2>();
  if (in.Take('T')) sum.micros = in.Clock();
}

// ISO 8601's durations: P1Y2M3W4DT5H6M7.5S, where any of the parts may be left out.
std::optional<Int128> ParseIsoInterval(std::string_view text) {
  static constexpr IsoUnit kOfDate[] = {{'Y', "year"}, {'M', "month"}, {'W', "week"}, {'D', "day"}};
  static constexpr IsoUnit kOfClock[] = {{'H', "hour"}, {'M', "minute"}, {'S', "second"}};
  TimeScanner in(text);
  const int sign = in.Take('-') ? -1 : 1;
  in.Require(in.Take('P') && !text.ends_with('P') && !text.ends_with('T'));
  IntervalSum sum;
  if (const size_t first = text.find_first_not_of("0123456789", 1);
      first == 5 && text[first] == '-') {
    AddIsoFields(in, sum);
  } else {
    AddIsoCounts(in, kOfDate, sum);
    if (in.Take('T')) AddIsoCounts(in, kOfClock, sum);
  }
  return in.ok() && in.at_end() ? sum.Pack(sign) : std::nullopt;
}

}  // namespace

std::optional<int64_t> ParseDate(std::string_view text) {
  TimeScanner in(text);
  const int64_t days = in.Date();
  if (!in.ok() || !in.at_end()) return std::nullopt;
  return days;
}

std::optional<int64_t> ParseTimestamp(std::string_view text, std::optional<int64_t>* offset) {
  TimeScanner in(text);
  std::optional<int64_t> ahead;
  const auto [day, time_of_day] = in.DateAndTime(ahead);
  const int64_t time = day * kMicrosPerDay + time_of_day - ahead.value_or(0);
  if (!in.ok() || !in.at_end() || !IsValidTimestamp(time)) return std::nullopt;
  if (offset != nullptr) *offset = ahead;
  return time;
}

std::optional<WrittenTime> ParseWallClock(std::string_view text) {
  TimeScanner in(text);
  std::optional<int64_t> offset;
  const WrittenTime written = in.DateAndTime(offset);
  if (!in.ok() || !in.at_end()) return std::nullopt;
  return written;
}

std::optional<int64_t> ParseTimeOfDay(std::string_view text) {
  constexpr int64_t kHalfDay = 12 * kMicrosPerHour;
  TimeScanner in(text);
  int64_t time = in.Clock();
  in.SkipSpaces();
  if (const std::string_view half = in.Word(); !half.empty()) {
    const bool is_afternoon = SameName(half, "PM");
    in.Require((is_afternoon || SameName(half, "AM")) && time < kHalfDay + kMicrosPerHour);
    time = time % kHalfDay + (is_afternoon ? kHalfDay : 0);
  }
  if (!in.ok() || !in.at_end()) return std::nullopt;
  return time;
}

std::optional<Int128> ParseInterval(std::string_view text) {
  if (text.starts_with('P') || text.starts_with("-P")) return ParseIsoInterval(text);
  TimeScanner in(text);
  IntervalSum sum;
  do {
    const std::string_view number = in.Count();
    std::optional<TimeGrain> unit = TimeGrain{.micros = kMicrosPerHour};
    if (in.Take(':')) {
      sum.micros += number.starts_with('-') ? -in.MinutesAndSeconds() : in.MinutesAndSeconds();
    } else {
      in.SkipSpaces();
      unit = TimeGrain::Named(in.Word());
    }
    if (!in.ok() || !unit || !sum.Add(number, *unit)) return std::nullopt;
    in.Take(',');
    in.SkipSpaces();
  } while (!in.at_end() && (in.Peek() | 0x20) != 'a');

  if (in.at_end()) return sum.Pack(1);
  if (!SameName(in.Word(), "ago") || !in.at_end()) return std::nullopt;
  return sum.Pack(-1);
}

}  // namespace quern::internal
