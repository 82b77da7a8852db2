// The aggregates that keep every value: list, string_agg and exact quantiles.
#include "base/error.h"
#include "column/list.h"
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

// Its arguments are a value and the keys that order it. A state is a BLOB[] that holds, for each
// row, bytes that sort as its keys do, and then its value as a list of one.
class KeyedListAccumulator final : public ObjectAccumulator<CollectedValues> {
 public:
  // The options say whether NULL values are kept, and then for each key whether it descends and
  // whether its NULLs come first.
  explicit KeyedListAccumulator(std::vector<Datum> options)
      : ObjectAccumulator(Type::List(TypeId::kBlob), [] { return CollectedValues(); }),
        options_(std::move(options)) {}

  void Update(Groups groups, std::span<const Vector> args) override {
    std::string key;
    for (size_t row = 0; row < groups.rows; ++row) {
      if (!IsSet(0) && args[0].IsNull(row)) continue;
      key.clear();
      for (size_t i = 1; i < args.size(); ++i) {
        const char flip = IsSet(2 * i - 1) ? '\xFF' : '\0';
        key += !args[i].IsNull(row) ? '1' : IsSet(2 * i) ? '0' : '2';
        for (const char byte : Encoded(args[i], row)) key += static_cast<char>(byte ^ flip);
      }
      Change(groups[row], [&](CollectedValues& values) {
        values.AddBytes(key);
        values.AddBytes(Encoded(args[0], row));
      });
    }
  }

 private:
  bool IsSet(size_t option) const { return options_[option].as<int64_t>() != 0; }

  std::string_view Encoded(const Vector& values, size_t row) {
    scratch_.Clear();
    scratch_.AddRow(values, row);
    return scratch_.bytes();
  }

  const std::vector<Datum> options_;
  ListWriter scratch_;
};

StateKind FitKeyedList(std::span<const Type> /*args*/, std::span<const Datum> options) {
  const auto make = [kept = std::vector(options.begin(), options.end())](const Context&) {
    return std::make_unique<KeyedListAccumulator>(kept);
  };
  return {
      .type = Type::List(TypeId::kBlob), .make = make, .fits_rollups = false, .sees_nulls = true};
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
  std::vector<ExprPtr> args = {value};
  std::vector<Datum> options = {Datum::Boolean(keeps_nulls)};
  for (const AggregateCall::Key& key : call.call().order_by) {
    if (call.call().distinct && !SameExpr(key.expr, call.arg(0))) {
      Fail(ErrorCode::kInvalid, "with DISTINCT, ", call.call().name,
           " can only be ordered by its own argument");
    }
    args.push_back(key.expr);
    options.push_back(Datum::Boolean(key.descending));
    options.push_back(Datum::Boolean(key.nulls_first));
  }
  return MakeCall("$in_order", {call.Need("keyed_list", std::move(args), std::move(options)),
                                MakeConstant(Datum::Null(Type::List(value->type)))});
}

ExprPtr BindListAggregate(const AggregateBinder& call) {
  return NeedList(call, call.arg(0), /*keeps_nulls=*/true);
}

ExprPtr BindStringAgg(const AggregateBinder& call) {
  const Datum separator = call.size() > 1 ? call.Option(1, TypeId::kVarchar) : Datum::Varchar(",");
  ExprPtr texts = NeedList(call, MakeCast(call.arg(0), TypeId::kVarchar), /*keeps_nulls=*/false);
  return MakeCall("array_to_string", {std::move(texts), MakeConstant(separator)});
}

bool CanInterpolate(Type type) { return IsNumber(type) || IsTime(type) || type == TypeId::kNull; }

ExprPtr InterpolatedQuantile(const AggregateBinder& call, ExprPtr fractions) {
  const Type type = call.arg(0)->type;
  if (!CanInterpolate(type)) call.Refuse("a number or a time");
  ExprPtr value = MakeCast(call.arg(0), IsTime(type) ? TypeId::kTimestamp : TypeId::kDouble);
  return MakeCall("$quantile_cont",
                  {call.Need("values", {std::move(value)}), std::move(fractions)});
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
      {"keyed_list", 2, SIZE_MAX, FitKeyedList},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"list", 1, 1, BindListAggregate},
      {"array_agg", 1, 1, BindListAggregate},
      {"string_agg", 1, 2, BindStringAgg},
      {"group_concat", 1, 2, BindStringAgg},
      {"median", 1, 1, BindMedian},
      {"quantile_cont", 2, 2, BindQuantileCont},
      {"quantile_disc", 2, 2, BindQuantileDisc},
      {"quantile", 2, 2, BindQuantileDisc},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
