// The parts of a date, timestamp or interval: year(x), or extract(year FROM x).
#include <algorithm>

#include "column/interval.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/time_call.h"

namespace quern::internal {
namespace {

struct TimePart {
  std::string_view name;
  std::string_view grain;  // It has one value throughout such a unit.
  bool monotone;
  Scalar::Map of_time;
  int64_t (*of_interval)(Interval) = nullptr;
};

// F is of days since 1970. Neighbouring rows often have the same day.
template <typename F>
Scalar::Map OfDay(F) {
  return [](Type type, std::span<const Vector> args, size_t rows) {
    const bool is_date = args[0].type() == TypeId::kDate;
    int64_t last_day = 0;
    int64_t last_part = F()(last_day);
    return MapRows(type, args, rows, [&](int64_t value) {
      const int64_t day = is_date ? value : DayOf(value);
      if (day != last_day) last_part = F()(last_day = day);
      return last_part;
    });
  };
}

// How many whole units of the current cycle have passed.
template <int64_t kUnit, int64_t kCycle>
Vector OfClock(Type type, std::span<const Vector> args, size_t rows) {
  const int64_t step = MicrosPerStep(args[0].type());
  return MapRows(type, args, rows, [step](int64_t time) {
    return static_cast<int64_t>(static_cast<uint64_t>(FloorMod(time * step, kCycle)) / kUnit);
  });
}

// The first century is the years 1 to 100, and the one before it is -1.
constexpr int64_t OrdinalOfYear(int64_t year, int64_t length) {
  return year > 0 ? (year - 1) / length + 1 : year / length - 1;
}

std::span<const TimePart> TimeParts() {
  static const TimePart kParts[] = {
      {"year", "year", true, OfDay([](int64_t day) { return ToCivil(day).year; }),
       [](Interval i) -> int64_t { return i.months / 12; }},
      {"quarter", "quarter", false,
       OfDay([](int64_t day) { return (ToCivil(day).month + 2) / 3; })},
      {"month", "month", false, OfDay([](int64_t day) { return ToCivil(day).month; }),
       [](Interval i) -> int64_t { return i.months % 12; }},
      {"week", "week", false, OfDay([](int64_t day) { return IsoWeek(day); })},
      {"day", "day", false, OfDay([](int64_t day) { return ToCivil(day).day; }),
       [](Interval i) -> int64_t { return i.days; }},
      {"dayofweek", "day", false, OfDay([](int64_t day) { return IsoWeekday(day) % 7; })},
      {"isodow", "day", false, OfDay([](int64_t day) { return IsoWeekday(day); })},
      {"dayofyear", "day", false, OfDay([](int64_t day) { return DayOfYear(day); })},
      {"isoyear", "week", true, OfDay([](int64_t day) { return IsoYear(day); })},
      {"yearweek", "week", true,
       OfDay([](int64_t day) { return IsoYear(day) * 100 + IsoWeek(day); })},
      {"decade", "year", true, OfDay([](int64_t day) { return ToCivil(day).year / 10; })},
      {"century", "year", true,
       OfDay([](int64_t day) { return OrdinalOfYear(ToCivil(day).year, 100); })},
      {"millennium", "year", true,
       OfDay([](int64_t day) { return OrdinalOfYear(ToCivil(day).year, 1000); })},
      {"hour", "hour", false, OfClock<kMicrosPerHour, kMicrosPerDay>,
       [](Interval i) { return i.micros / kMicrosPerHour; }},
      {"minute", "minute", false, OfClock<kMicrosPerMinute, kMicrosPerHour>,
       [](Interval i) { return i.micros % kMicrosPerHour / kMicrosPerMinute; }},
      {"second", "second", false, OfClock<kMicrosPerSecond, kMicrosPerMinute>,
       [](Interval i) { return i.micros % kMicrosPerMinute / kMicrosPerSecond; }},
      {"millisecond", "millisecond", false, OfClock<1000, kMicrosPerMinute>,
       [](Interval i) { return i.micros % kMicrosPerMinute / 1000; }},
      {"microsecond", "microsecond", false, OfClock<1, kMicrosPerMinute>,
       [](Interval i) { return i.micros % kMicrosPerMinute; }},
  };
  return kParts;
}

ExprPtr FitTimePart(ScalarCall& call) {
  constexpr Type kResult = TypeId::kBigInt;
  const TimePart& part = *std::ranges::find(TimeParts(), call.name, &TimePart::name);
  if (call.type(0) == TypeId::kInterval) {
    return call.Total(kResult, RowKernel(kResult, [&part](Int128 interval) {
                        return part.of_interval(UnpackInterval(interval));
                      }));
  }
  const auto kernel = [&part](std::span<const Vector> args, size_t rows, const Context&) {
    return part.of_time(TypeId::kBigInt, args, rows);
  };
  return call.Finish(kResult, {.kernel = kernel,
                               .can_fail = false,
                               .grain = TimeGrain::Named(part.grain),
                               .monotone = part.monotone});
}

constexpr std::pair<std::string_view, std::string_view> kPartAliases[] = {
    {"dayofmonth", "day"}, {"weekday", "dayofweek"}, {"weekofyear", "week"}};

ExprPtr FitDatePart(ScalarCall& call) {
  const Datum& given = call.Constant(0, "the part");
  if (given.is_null()) return MakeNull(TypeId::kBigInt);
  std::string name = AsciiLower(given.as<std::string_view>());
  if (const std::optional<TimeGrain> unit = TimeGrain::Named(name)) name = unit->ToString();
  if (name == "dow") name = "dayofweek";
  if (name == "doy") name = "dayofyear";
  std::vector<std::string> known = {"epoch"};
  for (const TimePart& part : TimeParts()) known.emplace_back(part.name);
  for (const auto& [alias, part] : kPartAliases) known.emplace_back(alias);
  if (std::ranges::count(known, name) == 0) {
    Fail(ErrorCode::kInvalid, "a time has no part ", Quoted(name), "; use ", Join(known, ", "));
  }
  return MakeCall(name, {call.args[1]});
}

}  // namespace

Scalars TimePartScalars() {
  using namespace sql_types;
  Scalars scalars = {
      Scalar("date_part", {kVarchar, kAny}, FitDatePart),
      Alias("datepart", "date_part"),
      Alias("extract", "date_part"),
  };
  for (const TimePart& part : TimeParts()) {
    scalars.push_back(Scalar(part.name, {kDate}, FitTimePart));
    scalars.push_back(Scalar(part.name, {kTimestamp}, FitTimePart));
    if (part.of_interval != nullptr) scalars.push_back(Scalar(part.name, {kInterval}, FitTimePart));
  }
  for (const auto& [alias, part] : kPartAliases) scalars.push_back(Alias(alias, part));
  return scalars;
}

}  // namespace quern::internal
