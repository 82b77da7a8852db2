// percentile_cont, percentile_disc and mode, with WITHIN GROUP (ORDER BY x).
#include "base/error.h"
#include "column/list.h"
#include "function/aggregates/registry.h"

namespace quern::internal {
namespace {

const AggregateCall::Key& OrderedSetOf(const AggregateBinder& call) {
  if (call.call().order_by.size() != 1) {
    Fail(ErrorCode::kInvalid, call.call().name, " needs WITHIN GROUP (ORDER BY x), with one key");
  }
  return call.call().order_by[0];
}

// The same fractions, counted from the other end.
ExprPtr Complements(const Datum& fractions) {
  if (fractions.type() == TypeId::kDouble)
    return MakeConstant(Datum::Double(1 - fractions.as<double>()));
  ListWriter list;
  for (ListReader each(fractions.as<std::string_view>(), TypeId::kDouble); each.Next();) {
    list.Add(1 - each.Get<double>());
  }
  return MakeConstant(Datum::Of(fractions.type(), list.bytes()));
}

ExprPtr BindPercentileCont(const AggregateBinder& call) {
  const AggregateCall::Key& key = OrderedSetOf(call);
  const ExprPtr fractions = QuantileOption(call, 0);
  return call.BindAs("quantile_cont",
                     {key.expr, key.descending ? Complements(fractions->constant) : fractions});
}

// Of an even count, the middle from above is not the middle from below, so complements do not do.
ExprPtr BindPercentileDisc(const AggregateBinder& call) {
  const AggregateCall::Key& key = OrderedSetOf(call);
  const ExprPtr fractions = QuantileOption(call, 0);
  if (!key.descending) return call.BindAs("quantile_disc", {key.expr, fractions});
  return MakeCall("$quantile_descending", {call.Need("values", {key.expr}), fractions});
}

ExprPtr BindOrderedMode(const AggregateBinder& call) {
  const AggregateCall::Key& key = OrderedSetOf(call);
  if (!key.descending) return call.BindAs("mode", {key.expr});
  return MakeCall("$mode_descending", {call.Need("values", {key.expr})});
}

}  // namespace

AggregateFamily OrderedSetAggregates() {
  static constexpr AggregateEntry kAggregates[] = {
      {"percentile_cont", 1, 1, BindPercentileCont},
      {"percentile_disc", 1, 1, BindPercentileDisc},
      {"mode", 0, 0, BindOrderedMode},
  };
  return {{}, kAggregates};
}

}  // namespace quern::internal
