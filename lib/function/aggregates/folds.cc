// The aggregates that apply one operator to all values: bit_and, bit_or, bit_xor and product.
#include <functional>

#include "column/vector_builder.h"
#include "function/aggregates/registry.h"

namespace quern::internal {
namespace {

template <typename T, typename Operator>
class FoldAccumulator final : public Accumulator {
 public:
  explicit FoldAccumulator(Type type) : type_(type) {}

  void Resize(size_t groups) override { folded_.resize(groups); }
  void Update(Groups groups, std::span<const Vector> args) override { Merge(groups, args[0]); }

  void Merge(Groups groups, const Vector& states) override {
    ForEachValue<T>(groups, states, [folded = folded_.data()](uint32_t group, T value) {
      std::optional<T>& so_far = folded[group];
      so_far = so_far ? Operator()(*so_far, value) : value;
    });
  }

  Vector Store(size_t first, size_t count) override {
    VectorBuilder states(type_);
    for (const std::optional<T>& state : std::span(folded_).subspan(first, count)) {
      state ? states.Add(*state) : states.AddNull();
    }
    return states.Finish();
  }

  size_t Bytes() const override { return folded_.capacity() * sizeof(std::optional<T>); }

 private:
  const Type type_;
  std::vector<std::optional<T>> folded_;
};

template <typename T, typename Operator>
StateKind FitFold(std::span<const Type> args, std::span<const Datum> /*options*/) {
  return {args[0], [type = args[0]](const Context&) {
            return std::make_unique<FoldAccumulator<T, Operator>>(type);
          }};
}

template <typename Operator>
StateKind FitBitFold(std::span<const Type> args, std::span<const Datum> options) {
  return args[0] == TypeId::kUBigInt ? FitFold<Int128, Operator>(args, options)
                                     : FitFold<int64_t, Operator>(args, options);
}

ExprPtr BindBitFold(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (type == TypeId::kUBigInt) return call.Need(call.call().name, {call.arg(0)});
  if (!IsInteger(type) && type != TypeId::kNull) call.Refuse("an integer");
  return call.Need(call.call().name, {MakeCast(call.arg(0), TypeId::kBigInt)});
}

ExprPtr BindProduct(const AggregateBinder& call) {
  ExprPtr value = MakeImplicitCast(call.arg(0), TypeId::kDouble);
  if (value == nullptr) call.Refuse("a number");
  return call.Need("product", {std::move(value)});
}

}  // namespace

AggregateFamily FoldAggregates() {
  static constexpr StateEntry kStates[] = {
      {"bit_and", 1, 1, FitBitFold<std::bit_and<>>},
      {"bit_or", 1, 1, FitBitFold<std::bit_or<>>},
      {"bit_xor", 1, 1, FitBitFold<std::bit_xor<>>},
      {"product", 1, 1, FitFold<double, std::multiplies<>>},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"bit_and", 1, 1, BindBitFold},
      {"bit_or", 1, 1, BindBitFold},
      {"bit_xor", 1, 1, BindBitFold},
      {"product", 1, 1, BindProduct},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
