// Constructors of times and intervals, and arithmetic on them.
#include <algorithm>

#include "column/interval.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/time_call.h"

namespace quern::internal {
namespace {

int64_t CheckedDate(Int128 days) {
  if (days <= -kDayLimit || days >= kDayLimit) FailTimeRange("DATE");
  return static_cast<int64_t>(days);
}

Int128 CheckedInterval(Int128 months, Int128 days, Int128 micros) {
  const std::optional<Int128> packed = PackInterval(months, days, micros);
  if (!packed) FailTimeRange("INTERVAL");
  return *packed;
}

Int128 NearestWhole(double value, std::string_view of_what) {
  constexpr double kPastAnyTime = 1e19;
  if (!(std::abs(value) < kPastAnyTime)) FailTimeRange(of_what);
  return static_cast<Int128>(std::nearbyint(value));
}

// a + factor * b, part by part.
Int128 CombineIntervals(Int128 a, Int128 factor, Int128 b) {
  const Interval x = UnpackInterval(a);
  const Interval y = UnpackInterval(b);
  return CheckedInterval(x.months + factor * y.months, x.days + factor * y.days,
                         x.micros + factor * y.micros);
}

// A fraction of a month becomes days, and one of a day becomes time.
Int128 ScaleInterval(Int128 packed, double times, double divisor) {
  // Keeps 2.9999999999999996 days from becoming two days and 24 hours.
  const auto whole_part = [](double count) {
    return std::trunc(count + std::copysign(1e-12, count));
  };
  const Interval interval = UnpackInterval(packed);
  const double months = interval.months * times / divisor;
  const double days =
      interval.days * times / divisor + (months - whole_part(months)) * kDaysPerIntervalMonth;
  const double micros = static_cast<double>(interval.micros) * times / divisor +
                        (days - whole_part(days)) * kMicrosPerDay;
  return CheckedInterval(NearestWhole(whole_part(months), "INTERVAL"),
                         NearestWhole(whole_part(days), "INTERVAL"),
                         NearestWhole(micros, "INTERVAL"));
}

ExprPtr FitCommuted(ScalarCall& call) { return MakeCall(call.name, {call.args[1], call.args[0]}); }

ExprPtr FitShiftByInterval(ScalarCall& call) {
  constexpr Type kResult = TypeId::kTimestamp;
  if (call.HasNullConstant()) return MakeNull(kResult);
  const int sign = call.name == "+" ? 1 : -1;
  const Expr& by = *call.args[1];
  // Months are not monotone: January 30 at noon and 31 at dawn both go to the end of February.
  if (by.is_constant() && UnpackInterval(by.constant.as<Int128>()).months == 0) {
    const Int128 shift = Int128{sign} * IntervalLength(by.constant.as<Int128>());
    const auto add = [shift](int64_t time) { return CheckedTimestamp(time + shift); };
    return call.Finish(kResult,
                       {.kernel = RowKernel(kResult, add), .monotone = true, .sole_arg = 0});
  }
  return call.Partial(
      kResult, RowKernel(kResult, [sign](int64_t time, Int128 interval) {
        if (sign < 0) interval = CombineIntervals(0, -1, interval);
        return CheckedTimestamp(AddInterval(time, UnpackInterval(interval)).value_or(kEndOfTime));
      }));
}

// to_days(3) and its like.
ExprPtr FitCountOfUnit(ScalarCall& call) {
  const std::string unit = Concat("1 ", call.name.substr(std::string_view("to_").size()));
  return MakeCall("*",
                  {MakeCast(MakeConstant(Datum::Varchar(unit)), TypeId::kInterval), call.args[0]});
}

// How many edges of the unit lie between two times. DuckDB's weeks are seven edges of days.
ExprPtr FitDateDiff(ScalarCall& call) {
  constexpr Type kResult = TypeId::kBigInt;
  if (call.HasNullConstant()) return MakeNull(kResult);
  TimeGrain unit = UnitArgument(call, 0);
  const int64_t edges_per_unit = unit.micros == 7 * kMicrosPerDay ? 7 : 1;
  unit.micros /= edges_per_unit;
  const auto number_of = [micros = unit.micros, months = int64_t{unit.months},
                          origin = unit.origin](int64_t time) {
    if (months == 0) return FloorDiv(time - origin, micros);
    return FloorDiv(MonthNumber(ToCivil(DayOf(time))) - MonthNumber(ToCivil(DayOf(origin))),
                    months);
  };
  const auto count = [number_of, edges_per_unit](std::string_view, int64_t from, int64_t to) {
    int64_t edges = 0;
    if (__builtin_sub_overflow(number_of(to), number_of(from), &edges)) FailTimeRange("BIGINT");
    return edges / edges_per_unit;
  };
  return call.Finish(kResult, {.kernel = RowKernel(kResult, count), .can_fail = unit.micros == 1});
}

// How many whole units lie between two times. A month is whole once its day and time come round
// again, or a shorter month has ended.
ExprPtr FitDateSub(ScalarCall& call) {
  constexpr Type kResult = TypeId::kBigInt;
  if (call.HasNullConstant()) return MakeNull(kResult);
  const TimeGrain unit = UnitArgument(call, 0);
  const auto count = [micros = unit.micros, months = unit.months](std::string_view, int64_t from,
                                                                  int64_t to) {
    const int64_t sign = from <= to ? 1 : -1;
    if (from > to) std::swap(from, to);
    if (months == 0) {
      const Int128 whole = (Int128{to} - from) / micros;
      if (whole > INT64_MAX) FailTimeRange("BIGINT");
      return sign * static_cast<int64_t>(whole);
    }
    auto apart =
        static_cast<int32_t>(MonthNumber(ToCivil(DayOf(to))) - MonthNumber(ToCivil(DayOf(from))));
    if (AddInterval(from, {.months = apart}).value_or(kEndOfTime) > to) --apart;
    return sign * (apart / months);
  };
  return call.Finish(kResult, {.kernel = RowKernel(kResult, count), .can_fail = unit.micros == 1});
}

// `f` is of a timestamp, never goes down, and has one value throughout the grain, if there is one.
template <typename F>
ExprPtr FinishMonotone(ScalarCall& call, Type type, std::optional<TimeGrain> grain, F f) {
  return call.Finish(type, {.kernel = RowKernel(type, f),
                            .can_fail = false,
                            .grain = std::move(grain),
                            .monotone = true});
}

ExprPtr FitEpoch(ScalarCall& call) {
  if (call.name == "epoch") {
    return FinishMonotone(call, TypeId::kDouble, std::nullopt, [](int64_t time) {
      return static_cast<double>(time) / kMicrosPerSecond;
    });
  }
  const int64_t unit = call.name == "epoch_ms" ? 1000 : 1;
  return FinishMonotone(call, TypeId::kBigInt, TimeGrain{.micros = unit},
                        [unit](int64_t time) { return FloorDiv(time, unit); });
}

ExprPtr FitLastDay(ScalarCall& call) {
  return FinishMonotone(call, TypeId::kDate, TimeGrain{.months = 1}, [](int64_t time) {
    return std::min(FirstDayOfMonth(MonthNumber(ToCivil(DayOf(time))) + 1), kDayLimit) - 1;
  });
}

int64_t DateFromParts(int64_t year, int64_t month, int64_t day) {
  if (!IsValidCivil(year, month, day)) {
    Fail(ErrorCode::kData, "the calendar has no day ", day, " in month ", month, " of ", year);
  }
  return ToDays({year, static_cast<int>(month), static_cast<int>(day)});
}

// Field by field, as ages are reckoned. A day that is borrowed from a month has the length of the
// earlier time's month.
Int128 Age(int64_t time, int64_t birth) {
  if (time < birth) return CombineIntervals(0, -1, Age(birth, time));
  const CivilDate to = ToCivil(DayOf(time));
  const CivilDate from = ToCivil(DayOf(birth));
  const int64_t micros = FloorMod(time, kMicrosPerDay) - FloorMod(birth, kMicrosPerDay);
  const int64_t days = to.day - from.day - (micros < 0);
  return CheckedInterval(MonthNumber(to) - MonthNumber(from) - (days < 0),
                         days < 0 ? days + DaysInMonth(from.year, from.month) : days,
                         FloorMod(micros, kMicrosPerDay));
}

Scalars TimeOperators() {
  using namespace sql_types;
  return {
      Partial("+", {kDate, kBigInt}, kDate,
              [](int64_t date, int64_t days) { return CheckedDate(Int128{date} + days); }),
      Scalar("+", {kBigInt, kDate}, FitCommuted),
      Scalar("+", {kTimestamp, kInterval}, FitShiftByInterval),
      Partial("+", {kInterval, kInterval}, kInterval,
              [](Int128 a, Int128 b) { return CombineIntervals(a, 1, b); }),
      Scalar("+", {kInterval, kTimestamp}, FitCommuted),

      Partial("-", {kDate, kBigInt}, kDate,
              [](int64_t date, int64_t days) { return CheckedDate(Int128{date} - days); }),
      Total("-", {kDate, kDate}, kBigInt, [](int64_t a, int64_t b) { return a - b; }),
      Scalar("-", {kTimestamp, kInterval}, FitShiftByInterval),
      Partial("-", {kTimestamp, kTimestamp}, kInterval,
              [](int64_t a, int64_t b) {
                int64_t apart = 0;
                if (__builtin_sub_overflow(a, b, &apart)) FailTimeRange("INTERVAL");
                return CheckedInterval(0, apart / kMicrosPerDay, apart % kMicrosPerDay);
              }),
      Partial("-", {kInterval, kInterval}, kInterval,
              [](Int128 a, Int128 b) { return CombineIntervals(a, -1, b); }),
      Partial("negate", {kInterval}, kInterval,
              [](Int128 a) { return CombineIntervals(0, -1, a); }),

      Partial("*", {kInterval, kBigInt}, kInterval,
              [](Int128 interval, int64_t times) { return CombineIntervals(0, times, interval); }),
      Partial("*", {kInterval, kDouble}, kInterval,
              [](Int128 interval, double times) { return ScaleInterval(interval, times, 1); }),
      Scalar("*", {kBigInt, kInterval}, FitCommuted),
      Scalar("*", {kDouble, kInterval}, FitCommuted),
      Partial("/", {kInterval, kDouble}, kInterval,
              [](Int128 interval, double divisor) -> std::optional<Int128> {
                if (divisor == 0) return std::nullopt;
                return ScaleInterval(interval, 1, divisor);
              }),
  };
}

}  // namespace

void FailTimeRange(std::string_view what) {
  Fail(ErrorCode::kData, "overflow: the result does not fit in ", what,
       "; times reach about 270,000 years from 1970, so check the unit of what was given");
}

int64_t ClockFromParts(int64_t hour, int64_t minute, double seconds) {
  if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || !(seconds >= 0 && seconds < 60)) {
    Fail(ErrorCode::kData, "a day has no time ", hour, ":", minute, ":", seconds);
  }
  return hour * kMicrosPerHour + minute * kMicrosPerMinute + std::llround(seconds * 1e6);
}

Scalars TimeScalars() {
  using namespace sql_types;
  Scalars scalars = {
      Scalar("date_add", {kDate, kBigInt},
             [](ScalarCall& call) { return MakeCall("+", std::move(call.args)); }),
      Scalar("date_add", {kTimestamp, kInterval},
             [](ScalarCall& call) { return MakeCall("+", std::move(call.args)); }),
      Scalar("date_diff", {kVarchar, kTimestamp, kTimestamp}, FitDateDiff),
      Alias("datediff", "date_diff"),
      Scalar("date_sub", {kVarchar, kTimestamp, kTimestamp}, FitDateSub),
      Alias("datesub", "date_sub"),
      Scalar("date", {kAny}, [](ScalarCall& call) { return MakeCast(call.args[0], kDate); }),
      Partial("age", {kTimestamp, kTimestamp}, kInterval,
              [](int64_t time, int64_t birth) { return Age(time, birth); }),
      Scalar("last_day", {kTimestamp}, FitLastDay),

      Scalar("epoch", {kTimestamp}, FitEpoch),
      Total("epoch", {kInterval}, kDouble,
            [](Int128 packed) {
              // A whole year counts as 365.25 days rather than as 12 months of 30.
              constexpr double kExtraSecondsPerYear = 5.25 * 86'400;
              const int32_t years = UnpackInterval(packed).months / 12;
              return static_cast<double>(IntervalLength(packed)) / kMicrosPerSecond +
                     years * kExtraSecondsPerYear;
            }),
      Scalar("epoch_ms", {kTimestamp}, FitEpoch),
      Partial("epoch_ms", {kBigInt}, kTimestamp,
              [](int64_t millis) { return CheckedTimestamp(Int128{millis} * 1000); }),
      Total("epoch_ms", {kInterval}, kBigInt, [](Int128 i) { return IntervalLength(i) / 1000; }),
      Scalar("epoch_us", {kTimestamp}, FitEpoch),
      Total("epoch_us", {kInterval}, kBigInt, [](Int128 i) { return IntervalLength(i); }),
      Partial("to_timestamp", {kBigInt}, kTimestamp,
              [](int64_t seconds) { return CheckedTimestamp(Int128{seconds} * kMicrosPerSecond); }),
      Partial("to_timestamp", {kDouble}, kTimestamp,
              [](double seconds) {
                return CheckedTimestamp(NearestWhole(seconds * kMicrosPerSecond, "TIMESTAMP"));
              }),

      Partial(
          "make_date", {kBigInt, kBigInt, kBigInt}, kDate,
          [](int64_t year, int64_t month, int64_t day) { return DateFromParts(year, month, day); }),
      Partial("make_timestamp", {kBigInt}, kTimestamp,
              [](int64_t micros) { return CheckedTimestamp(micros); }),
      Partial("make_timestamp", {kBigInt, kBigInt, kBigInt, kBigInt, kBigInt, kDouble}, kTimestamp,
              [](int64_t year, int64_t month, int64_t day, int64_t hour, int64_t minute,
                 double seconds) {
                return CheckedTimestamp(DateFromParts(year, month, day) * kMicrosPerDay +
                                        ClockFromParts(hour, minute, seconds));
              }),
  };
  for (const std::string_view name :
       {"to_years", "to_months", "to_weeks", "to_days", "to_hours", "to_minutes", "to_seconds",
        "to_milliseconds", "to_microseconds"}) {
    scalars.insert(scalars.end(), {Scalar(name, {kBigInt}, FitCountOfUnit),
                                   Scalar(name, {kDouble}, FitCountOfUnit)});
  }
  std::ranges::copy(TimeOperators(), std::back_inserter(scalars));
  return scalars;
}

}  // namespace quern::internal
