#include "function/aggregates/times.h"

#include "base/calendar.h"
#include "base/error.h"
#include "column/interval.h"

namespace quern::internal {
namespace {

ExprPtr MultipliedBy(ExprPtr value, int64_t factor) {
  return MakeCall("*", {std::move(value), MakeConstant(Datum::BigInt(factor))});
}

}  // namespace

ExprPtr SumOfIntervals(const AggregateBinder& call) {
  if (call.call().distinct) {
    Fail(ErrorCode::kInvalid, "a sum of intervals takes no DISTINCT; use it in a subquery");
  }
  const auto part = [&](std::string_view name) { return MakeCall(name, {call.arg(0)}); };
  const auto sum = [&](ExprPtr value) {
    return MakeCast(call.Need("sum", {std::move(value)}), TypeId::kBigInt);
  };
  const ExprPtr months = sum(MakeCall("+", {MultipliedBy(part("year"), 12), part("month")}));
  const ExprPtr days = sum(part("day"));
  const ExprPtr all_days = MakeCall("+", {MultipliedBy(months, kDaysPerIntervalMonth), days});
  const ExprPtr micros =
      MakeCall("-", {sum(part("epoch_us")), MultipliedBy(all_days, kMicrosPerDay)});
  return MakeCall("+",
                  {MakeCall("+", {MakeCall("to_months", {months}), MakeCall("to_days", {days})}),
                   MakeCall("to_microseconds", {micros})});
}

ExprPtr AverageOfTimes(const AggregateBinder& call) {
  const ExprPtr micros = MakeCall("epoch_us", {call.arg(0)});
  const ExprPtr average =
      MakeCall("//", {call.Need("sum", {micros}), call.Need("count", {micros})});
  const ExprPtr time = MakeCall("make_timestamp", {MakeCast(average, TypeId::kBigInt)});
  if (IsTime(call.arg(0)->type)) return time;
  return MakeCast(MakeCall("-", {time, MakeConstant(Datum::Timestamp(0))}), call.arg(0)->type);
}

}  // namespace quern::internal
