// Functions of a TIME. Most are those of an interval or a timestamp, by way of a conversion.
#include "column/interval.h"
#include "function/call.h"
#include "function/scalars/families.h"
#include "function/scalars/time_call.h"

namespace quern::internal {
namespace {

// The clock goes round, so months and days do not move it.
int64_t ShiftTimeOfDay(int64_t time, int sign, Int128 interval) {
  return FloorMod(time + sign * (UnpackInterval(interval).micros % kMicrosPerDay), kMicrosPerDay);
}

ExprPtr FitTimeSecond(ScalarCall& call) { return MakeCall("+", {call.args[1], call.args[0]}); }

// hour(t) and its like.
ExprPtr FitAsInterval(ScalarCall& call) {
  return MakeCall(call.name, {MakeCast(call.args[0], TypeId::kInterval)});
}

// The same call, of timestamps on one day. The first argument is a unit or a width.
ExprPtr FitOnOneDay(ScalarCall& call) {
  for (ExprPtr& arg : std::span(call.args).subspan(1)) arg = TimeOfDayAsTimestamp(arg);
  if (call.args[0]->is_constant() && !IsNullConstant(*call.args[0])) {
    const int64_t width = call.type(0) == TypeId::kInterval
                              ? IntervalLength(call.args[0]->constant.as<Int128>())
                              : UnitArgument(call, 0).micros;
    if (width <= 0 || width >= kMicrosPerDay) {
      Fail(ErrorCode::kInvalid, call.name,
           " of a TIME needs a unit that is shorter than a day, not ", call.args[0]->constant);
    }
  }
  // Buckets count from midnight, whether or not their width divides a day.
  if (call.name == "time_bucket") call.args.push_back(MakeConstant(Datum::Timestamp(0)));
  const ExprPtr result = MakeCall(call.name, std::move(call.args));
  return result->type == TypeId::kTimestamp ? TimestampAsTimeOfDay(result) : result;
}

}  // namespace

ExprPtr TimeOfDayAsTimestamp(ExprPtr time) {
  return MakeCall("+", {MakeConstant(Datum::Of<int64_t>(TypeId::kDate, 0)), std::move(time)});
}

ExprPtr TimestampAsTimeOfDay(ExprPtr time) {
  return MakeCast(MakeCall("-", {std::move(time), MakeConstant(Datum::Timestamp(0))}),
                  TypeId::kTime);
}

Scalars TimeOfDayScalars() {
  using namespace sql_types;
  Scalars scalars = {
      Total("+", {kTime, kInterval}, kTime,
            [](int64_t time, Int128 by) { return ShiftTimeOfDay(time, 1, by); }),
      Scalar("+", {kInterval, kTime}, FitTimeSecond),
      Partial(
          "+", {kDate, kTime}, kTimestamp,
          [](int64_t date, int64_t time) { return CheckedTimestamp(date * kMicrosPerDay + time); }),
      Scalar("+", {kTime, kDate}, FitTimeSecond),
      Total("-", {kTime, kInterval}, kTime,
            [](int64_t time, Int128 by) { return ShiftTimeOfDay(time, -1, by); }),
      Total("-", {kTime, kTime}, kInterval,
            [](int64_t a, int64_t b) { return PackInterval(0, 0, a - b); }),
      Partial("make_time", {kBigInt, kBigInt, kDouble}, kTime,
              [](int64_t hour, int64_t minute, double seconds) {
                return ClockFromParts(hour, minute, seconds);
              }),
      Scalar("date_trunc", {kVarchar, kTime}, FitOnOneDay),
      Scalar("time_bucket", {kInterval, kTime}, FitOnOneDay),
      Scalar("date_diff", {kVarchar, kTime, kTime}, FitOnOneDay),
      Scalar("date_sub", {kVarchar, kTime, kTime}, FitOnOneDay),
  };
  for (const std::string_view name : {"hour", "minute", "second", "millisecond", "microsecond",
                                      "epoch", "epoch_ms", "epoch_us"}) {
    scalars.push_back(Scalar(name, {kTime}, FitAsInterval));
  }
  return scalars;
}

}  // namespace quern::internal
