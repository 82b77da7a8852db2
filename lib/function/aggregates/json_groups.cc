// The aggregates that make a JSON array or object of a group.
#include "function/aggregates/registry.h"

namespace quern::internal {
namespace {

ExprPtr BindJsonArray(const AggregateBinder& call) {
  return MakeCall("to_json", {call.BindAs("list", {call.arg(0)})});
}

ExprPtr BindJsonObject(const AggregateBinder& call) {
  // Each row is an object of one member, without its braces.
  const ExprPtr object =
      MakeCast(MakeCall("json_object", {call.arg(0), call.arg(1)}), TypeId::kVarchar);
  const ExprPtr member = MakeCall(
      "list_slice", {object, MakeConstant(Datum::BigInt(2)), MakeConstant(Datum::BigInt(-2))});
  const ExprPtr opened =
      MakeCall("||", {MakeConstant(Datum::Varchar("{")), call.BindAs("string_agg", {member})});
  return MakeCast(MakeCall("||", {opened, MakeConstant(Datum::Varchar("}"))}), TypeId::kJson);
}

}  // namespace

AggregateFamily JsonAggregates() {
  static constexpr AggregateEntry kAggregates[] = {
      {"json_group_array", 1, 1, BindJsonArray},
      {"json_group_object", 2, 2, BindJsonObject},
  };
  return {{}, kAggregates};
}

}  // namespace quern::internal
