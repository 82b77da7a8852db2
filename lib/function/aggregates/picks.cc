// The aggregates that pick one value of a group: arg_min, first, any_value, bool_and and the like.
#include "base/error.h"
#include "function/aggregates/pick_accumulator.h"
#include "function/aggregates/registry.h"

namespace quern::internal {
namespace {

template <bool kGreatest>
StateKind FitPick(std::span<const Type> args, std::span<const Datum> /*options*/) {
  return {.type = TypeId::kBlob,
          .make = [key = args[1]](const Context&) { return MakePickAccumulator(key, kGreatest); },
          .ignores_repeats = true};
}

ExprPtr NeedPick(const AggregateBinder& call, bool greatest, const ExprPtr& value,
                 const ExprPtr& key) {
  return MakeCall("$picked",
                  {call.Need(greatest ? "arg_max" : "arg_min", {value, key}),
                   MakeConstant(Datum::Null(value->type)), MakeConstant(Datum::Null(key->type))});
}

template <bool kGreatest>
ExprPtr BindPick(const AggregateBinder& call) {
  return NeedPick(call, kGreatest, call.arg(0), call.arg(1));
}

// In a list, a NULL is a value like any other.
template <bool kLast>
ExprPtr BindFirstOrLast(const AggregateBinder& call) {
  const ExprPtr list =
      NeedPick(call, kLast, MakeCall("list_value", {call.arg(0)}), call.OrderKey());
  return MakeCall("list_extract", {list, MakeConstant(Datum::BigInt(1))});
}

ExprPtr BindAnyValue(const AggregateBinder& call) {
  if (call.call().order_by.empty()) return call.Need("min", {call.arg(0)});
  return NeedPick(call, /*greatest=*/false, call.arg(0), call.OrderKey());
}

template <bool kAll>
ExprPtr BindBooleanAggregate(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (type != TypeId::kBoolean && type != TypeId::kNull) call.Refuse("a BOOLEAN");
  return call.Need(kAll ? "min" : "max", {MakeCast(call.arg(0), TypeId::kBoolean)});
}

}  // namespace

AggregateFamily PickAggregates() {
  static constexpr StateEntry kStates[] = {
      {"arg_min", 2, 2, FitPick<false>},
      {"arg_max", 2, 2, FitPick<true>},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"arg_min", 2, 2, BindPick<false>},
      {"min_by", 2, 2, BindPick<false>},
      {"arg_max", 2, 2, BindPick<true>},
      {"max_by", 2, 2, BindPick<true>},
      {"argmin", 2, 2, BindPick<false>},
      {"argmax", 2, 2, BindPick<true>},
      {"first", 1, 1, BindFirstOrLast<false>},
      {"last", 1, 1, BindFirstOrLast<true>},
      {"any_value", 1, 1, BindAnyValue},
      {"bool_and", 1, 1, BindBooleanAggregate<true>},
      {"bool_or", 1, 1, BindBooleanAggregate<false>},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
