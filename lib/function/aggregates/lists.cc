// The aggregates that keep every value: list, string_agg, mode and exact quantiles.
#include "base/error.h"
#include "column/list.h"
#include "column/number.h"
#include "function/aggregates/objects.h"
#include "sketch/kll.h"

namespace quern::internal {
namespace {

class CollectedValues {
 public:
  void AddRow(const Vector& values, size_t row) { list_.AddRow(values, row); }
  void AddBytes(std::string_view value) { list_.Add(value); }
  void Merge(std::string_view list) { list_.AddEncoded(list); }
  void Write(ByteWriter& out) const { out.Raw(list_.bytes()); }
  bool empty() const { return list_.bytes().empty(); }
  // With the room that a growing string has, on average.
  size_t Bytes() const { return list_.bytes().size() * 3 / 2; }

 private:
  ListWriter list_;
};

class ListAccumulator final : public ObjectAccumulator<CollectedValues> {
 public:
  explicit ListAccumulator(Type list) : ObjectAccumulator(list, [] { return CollectedValues(); }) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    for (size_t row = 0; row < groups.rows; ++row) {
      Change(groups[row], [&](CollectedValues& values) { values.AddRow(args[0], row); });
    }
  }
};

// Its arguments are a value and an order key. A state is a BLOB[] that holds, for each row, the key
// and then the value as a list of one.
class KeyedListAccumulator final : public ObjectAccumulator<CollectedValues> {
 public:
  KeyedListAccumulator()
      : ObjectAccumulator(Type::List(TypeId::kBlob), [] { return CollectedValues(); }) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    ListWriter value;
    for (size_t row = 0; row < groups.rows; ++row) {
      value.Clear();
      value.AddRow(args[0], row);
      Change(groups[row], [&](CollectedValues& values) {
        values.AddRow(args[1], row);
        values.AddBytes(value.bytes());
      });
    }
  }
};

template <bool kSeesNulls>
StateKind FitKeyedList(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  return {.type = Type::List(TypeId::kBlob),
          .make = [](const Context&) { return std::make_unique<KeyedListAccumulator>(); },
          .fits_rollups = false,
          .sees_nulls = kSeesNulls};
}

template <bool kSeesNulls>
StateKind FitList(std::span<const Type> args, std::span<const Datum> /*options*/) {
  const Type type = Type::List(args[0]);
  return {.type = type,
          .make = [type](const Context&) { return std::make_unique<ListAccumulator>(type); },
          .fits_rollups = false,
          .sees_nulls = kSeesNulls};
}

// In the order that the call asks for.
ExprPtr NeedList(const AggregateBinder& call, const ExprPtr& value, bool keeps_nulls) {
  if (call.call().order_by.empty()) return call.Need(keeps_nulls ? "list" : "values", {value});
  const ExprPtr keyed =
      call.Need(keeps_nulls ? "keyed_list" : "keyed_values", {value, call.OrderKey()});
  return MakeCall("$in_order", {keyed, MakeConstant(Datum::Null(Type::List(value->type)))});
}

ExprPtr BindListAggregate(const AggregateBinder& call) {
  return NeedList(call, call.arg(0), /*keeps_nulls=*/true);
}

ExprPtr BindStringAgg(const AggregateBinder& call) {
  const Datum separator = call.size() > 1 ? call.Option(1, TypeId::kVarchar) : Datum::Varchar(",");
  ExprPtr texts = NeedList(call, MakeCast(call.arg(0), TypeId::kVarchar), /*keeps_nulls=*/false);
  return MakeCall("array_to_string", {std::move(texts), MakeConstant(separator)});
}

bool CanInterpolate(Type type) {
  return IsNumber(type) || IsTime(type) || type == TypeId::kTime || type == TypeId::kInterval ||
         type == TypeId::kNull;
}

ExprPtr InterpolatedQuantile(const AggregateBinder& call, ExprPtr fractions) {
  const Type type = call.arg(0)->type;
  if (!CanInterpolate(type)) call.Refuse("a number, a time or an interval");
  if (type.scale() > 0 && PhysicalOf(type) == Physical::kInt &&
      fractions->type == TypeId::kDouble) {
    // Counted in units of the last place, the mean of the two middle values is exact.
    const ExprPtr units_in_one =
        MakeConstant(Datum::BigInt(static_cast<int64_t>(kPowersOfTen[type.scale()])));
    ExprPtr units = MakeCast(MakeCall("*", {call.arg(0), units_in_one}), TypeId::kDouble);
    const ExprPtr values = call.Need("values", {std::move(units)});
    return MakeCall("/", {MakeCall("$quantile_cont", {values, fractions}), units_in_one});
  }
  ExprPtr value = type == TypeId::kInterval || type == TypeId::kTime
                      ? call.arg(0)
                      : MakeCast(call.arg(0), IsTime(type) ? TypeId::kTimestamp : TypeId::kDouble);
  ExprPtr quantile =
      MakeCall("$quantile_cont", {call.Need("values", {std::move(value)}), fractions});
  if (type != TypeId::kReal) return quantile;
  // As a DOUBLE, the median of 0.1 would no longer equal 0.1.
  return MakeCast(std::move(quantile),
                  fractions->type == TypeId::kDouble ? type : Type::List(type));
}

ExprPtr DiscreteQuantile(const AggregateBinder& call, ExprPtr fractions) {
  return MakeCall("$quantile_disc", {call.Need("values", {call.arg(0)}), std::move(fractions)});
}

ExprPtr BindQuantileCont(const AggregateBinder& call) {
  return InterpolatedQuantile(call, QuantileOption(call, 1));
}

ExprPtr BindQuantileDisc(const AggregateBinder& call) {
  return DiscreteQuantile(call, QuantileOption(call, 1));
}

ExprPtr BindMode(const AggregateBinder& call) {
  return MakeCall("$mode", {call.Need("values", {call.arg(0)})});
}

ExprPtr BindMedian(const AggregateBinder& call) {
  const ExprPtr half = MakeConstant(Datum::Double(0.5));
  return CanInterpolate(call.arg(0)->type) ? InterpolatedQuantile(call, half)
                                           : DiscreteQuantile(call, half);
}

}  // namespace

ExprPtr QuantileOption(const AggregateBinder& call, size_t i) {
  if (call.arg(i)->type.id() != TypeId::kList) {
    return MakeConstant(Datum::Double(CheckFraction(call.Option(i, TypeId::kDouble).as<double>())));
  }
  const Datum fractions = call.Option(i, Type::List(TypeId::kDouble));
  for (ListReader each(fractions.as<std::string_view>(), TypeId::kDouble); each.Next();) {
    if (each.is_null()) call.Refuse("quantiles that are not NULL");
    CheckFraction(each.Get<double>());
  }
  return MakeConstant(fractions);
}

AggregateFamily ListAggregates() {
  static constexpr StateEntry kStates[] = {
      {"list", 1, 1, FitList<true>},
      {"values", 1, 1, FitList<false>},
      {"keyed_list", 2, 2, FitKeyedList<true>},
      {"keyed_values", 2, 2, FitKeyedList<false>},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"list", 1, 1, BindListAggregate},
      {"array_agg", 1, 1, BindListAggregate},
      {"string_agg", 1, 2, BindStringAgg},
      {"group_concat", 1, 2, BindStringAgg},
      {"listagg", 1, 2, BindStringAgg},
      {"mode", 1, 1, BindMode},
      {"median", 1, 1, BindMedian},
      {"quantile_cont", 2, 2, BindQuantileCont},
      {"quantile_disc", 2, 2, BindQuantileDisc},
      {"quantile", 2, 2, BindQuantileDisc},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
