// Cutting time into buckets, and going between instants and wall clocks.
#include "base/bucket_edges.h"
#include "column/interval.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/time_call.h"

namespace quern::internal {
namespace {

// Empty for UTC.
std::string ZoneArgument(const ScalarCall& call, size_t arg) {
  const auto name = call.Constant(arg, "the time zone").as<std::string_view>();
  Zone::Named(name);
  return SameName(name, "UTC") || name == "Etc/UTC" ? "" : std::string(name);
}

// The widths that most queries use get a loop with a constant divisor.
template <int64_t kWidth>
Vector FloorToWidth(std::span<const Vector> args, size_t rows, const Context&) {
  return MapRows(TypeId::kTimestamp, args, rows,
                 [](int64_t time) { return time - FloorMod(time, kWidth); });
}

Kernel BucketKernel(const TimeGrain& grain, Type from, Type to) {
  if (from == TypeId::kTimestamp) {
    if (grain == TimeGrain{.micros = kMicrosPerDay}) return FloorToWidth<kMicrosPerDay>;
    if (grain == TimeGrain{.micros = kMicrosPerHour}) return FloorToWidth<kMicrosPerHour>;
    if (grain == TimeGrain{.micros = kMicrosPerMinute}) return FloorToWidth<kMicrosPerMinute>;
  }
  return [=](std::span<const Vector> args, size_t rows, const Context&) {
    BucketEdges buckets(grain);
    // Times mostly come in order, and so fall between the last bucket's start and a time in it.
    int64_t start = kEndOfTime;
    int64_t latest = kStartOfTime;
    return MapRows(to, args, rows, [&](int64_t value) {
      const int64_t time = value * MicrosPerStep(from);
      if (time < start || time > latest) {
        const int64_t floor = std::max(buckets.Floor(time), kFirstTimestamp);
        latest = floor == start ? buckets.Next(time) - 1 : time;
        start = floor;
      }
      return to == TypeId::kDate ? DayOf(start) : start;
    });
  };
}

// The time is the second argument.
ExprPtr FinishBucket(ScalarCall& call, TimeGrain grain, Type type) {
  Kernel kernel = BucketKernel(grain, call.type(1), type);
  return call.Finish(type, {.kernel = std::move(kernel),
                            .can_fail = false,
                            .grain = std::move(grain),
                            .is_bucket = true,
                            .monotone = true,
                            .sole_arg = 1});
}

ExprPtr FitDateTrunc(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(TypeId::kTimestamp);
  TimeGrain grain = UnitArgument(call, 0);
  if (call.args.size() > 2) grain.zone = ZoneArgument(call, 2);
  // One spelling for each unit, so that equal expressions are found equal.
  call.args[0] = MakeConstant(Datum::Varchar(UnitArgument(call, 0).ToString()));
  return FinishBucket(call, std::move(grain), TypeId::kTimestamp);
}

TimeGrain GrainOfWidth(const Datum& width) {
  const Interval parts = UnpackInterval(width.as<Int128>());
  const int64_t length = IntervalLength(width.as<Int128>());
  if (length <= 0 || length > kMaxBucketYears * 366 * kMicrosPerDay ||
      (parts.months != 0 && (parts.days != 0 || parts.micros != 0))) {
    Fail(ErrorCode::kInvalid, "time_bucket cannot make buckets of ", width,
         "; give a positive width of at most ", kMaxBucketYears,
         " years, either in months or in days and shorter units");
  }
  return {.micros = parts.months == 0 ? length : 0, .months = parts.months};
}

// Gives equal grids equal origins. An edge that a short month has moved cannot be the origin, since
// it would move all the others to its day.
int64_t FirstOriginSince1970(const TimeGrain& grain) {
  int64_t edge = grain.Ceil(0);
  const auto day_of_month = [](int64_t time) { return ToCivil(DayOf(time)).day; };
  while (grain.months != 0 && day_of_month(edge) != day_of_month(grain.origin)) {
    if (edge > grain.origin) return grain.origin;
    edge = grain.Next(edge);
  }
  return edge;
}

// time_bucket(width, time [, zone | origin | offset])
ExprPtr FitTimeBucket(ScalarCall& call) {
  if (call.HasNullConstant()) return MakeNull(call.type(1));
  TimeGrain grain = GrainOfWidth(call.Constant(0, "the width"));
  // The first day of 2000, or its first Monday.
  int64_t origin = ToDays({2000, 1, grain.months == 0 ? 3 : 1}) * kMicrosPerDay;
  const Type option = call.args.size() > 2 ? call.type(2) : Type();
  if (option == TypeId::kVarchar) grain.zone = ZoneArgument(call, 2);
  if (option == TypeId::kTimestamp) origin = call.Constant(2, "the origin").as<int64_t>();
  if (option == TypeId::kInterval) {
    const Interval offset = UnpackInterval(call.Constant(2, "the offset").as<Int128>());
    origin = CheckedTimestamp(AddInterval(origin, offset).value_or(kEndOfTime));
    if (grain.months != 0 && ToCivil(DayOf(origin)).day > 28) {
      Fail(ErrorCode::kInvalid,
           "time_bucket's offset must start months on one of days 1 to 28; give an origin instead");
    }
  }
  grain.origin = FirstOriginSince1970({grain.micros, grain.months, origin});
  const bool whole_days = grain.micros % kMicrosPerDay == 0 && origin % kMicrosPerDay == 0;
  const Type type = whole_days && grain.zone.empty() ? call.type(1) : Type(TypeId::kTimestamp);
  return FinishBucket(call, std::move(grain), type);
}

int64_t ShiftForZone(bool to_local, const Zone& zone, int64_t time) {
  return CheckedTimestamp(to_local ? zone.ToLocal(time) : zone.FromLocal(time));
}

// The zone may differ by row, as when each customer has their own.
ExprPtr FitZoneShift(ScalarCall& call) {
  constexpr Type kResult = TypeId::kTimestamp;
  if (call.HasNullConstant()) return MakeNull(kResult);
  const bool to_local = call.name == "to_local";
  if (!call.args[1]->is_constant()) {
    return call.Partial(kResult, RowKernel(kResult, [=](int64_t time, std::string_view zone) {
                          return ShiftForZone(to_local, Zone::Named(zone), time);
                        }));
  }
  const Zone zone = Zone::Named(call.args[1]->constant.as<std::string_view>());
  const auto kernel = [=](std::span<const Vector> args, size_t rows, const Context&) {
    WallClock clock(zone);
    return MapRows(kResult, args, rows, [&](int64_t time) {
      if (to_local) return CheckedTimestamp(time + clock.PeriodAt(time).offset);
      return ShiftForZone(false, zone, time);
    });
  };
  return call.Finish(kResult, {.kernel = kernel, .sole_arg = 0});
}

}  // namespace

TimeGrain UnitArgument(const ScalarCall& call, size_t arg) {
  const auto unit = call.Constant(arg, "the unit").as<std::string_view>();
  std::optional<TimeGrain> grain = TimeGrain::Named(unit);
  if (!grain) {
    Fail(ErrorCode::kInvalid, call.name, " has no unit ", Quoted(unit),
         "; use microsecond, millisecond, second, minute, hour, day, week, month, quarter, year, "
         "decade, century or millennium");
  }
  return std::move(*grain);
}

Scalars BucketScalars() {
  using namespace sql_types;
  return {
      Scalar("date_trunc", {kVarchar, kDate}, FitDateTrunc),
      Scalar("date_trunc", {kVarchar, kTimestamp}, FitDateTrunc),
      Scalar("date_trunc", {kVarchar, kTimestamp, kVarchar}, FitDateTrunc),
      Alias("datetrunc", "date_trunc"),
      Scalar("time_bucket", {kInterval, kDate}, FitTimeBucket),
      Scalar("time_bucket", {kInterval, kTimestamp}, FitTimeBucket),
      Scalar("time_bucket", {kInterval, kTimestamp, kVarchar}, FitTimeBucket),
      Scalar("time_bucket", {kInterval, kDate, kTimestamp}, FitTimeBucket),
      Scalar("time_bucket", {kInterval, kTimestamp, kTimestamp}, FitTimeBucket),
      Scalar("time_bucket", {kInterval, kDate, kInterval}, FitTimeBucket),
      Scalar("time_bucket", {kInterval, kTimestamp, kInterval}, FitTimeBucket),
      Scalar("date_bin", {kInterval, kTimestamp, kTimestamp},
             [](ScalarCall& call) { return MakeCall("time_bucket", std::move(call.args)); }),
      Scalar("to_local", {kTimestamp, kVarchar}, FitZoneShift),
      Scalar("from_local", {kTimestamp, kVarchar}, FitZoneShift),
  };
}

}  // namespace quern::internal
