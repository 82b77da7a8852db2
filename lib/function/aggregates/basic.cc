// count, sum, avg, min and max.
#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "column/vector_builder.h"
#include "function/aggregates/registry.h"
#include "function/aggregates/times.h"
#include "simd/kernels.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

// States whose group has seen no rows are NULL.
void MarkUnseen(const uint8_t* seen, Vector& states) {
  if (std::find(seen, seen + states.size(), 0) == seen + states.size()) return;
  std::transform(seen, seen + states.size(), states.mutable_nulls(), std::logical_not<>());
}

bool IsOneRun(Groups groups, const Vector& values) {
  return groups.ids == nullptr && values.is_flat();
}

class CountAccumulator final : public Accumulator {
 public:
  void Resize(size_t groups) override { counts_.resize(groups); }

  void Update(Groups groups, std::span<const Vector> /*args*/) override {
    int64_t* counts = counts_.data();
    if (groups.ids == nullptr) {
      counts[groups.only] += static_cast<int64_t>(groups.rows);
      return;
    }
    for (size_t row = 0; row < groups.rows; ++row) ++counts[groups.ids[row]];
  }

  void Merge(Groups groups, const Vector& states) override {
    ForEachValue<int64_t>(groups, states, [counts = counts_.data()](uint32_t g, int64_t n) {
      if (__builtin_add_overflow(counts[g], n, &counts[g])) [[unlikely]] {
        Fail(ErrorCode::kData, "overflow: a count does not fit a BIGINT");
      }
    });
  }

  Vector Store(size_t first, size_t count) override {
    Vector states = Vector::Flat(TypeId::kBigInt, count);
    std::copy_n(counts_.data() + first, count, states.mutable_values<int64_t>());
    return states;
  }

  size_t Bytes() const override { return counts_.capacity() * sizeof(int64_t); }

 private:
  std::vector<int64_t> counts_;
};

// A sum is low + carry * 2^64. The carry is touched only when the low word wraps, so the usual row
// costs one 64-bit addition.
class ExactSumAccumulator final : public Accumulator {
 public:
  ExactSumAccumulator(Type type, const Context& context)
      : type_(type), kernels_(simd::KernelsFor(context.instruction_set)) {}

  void Resize(size_t groups) override {
    low_.resize(groups);
    carry_.resize(groups);
    seen_.resize(groups);
  }

  void Update(Groups groups, std::span<const Vector> args) override {
    const Vector& values = args[0];
    if (PhysicalOf(values.type()) == Physical::kWide) return Merge(groups, values);
    if (IsOneRun(groups, values)) {
      return AddWide(groups.only, kernels_.sum(values.values<int64_t>(), groups.rows));
    }
    ForEachValue<int64_t>(groups, values,
                          [this, low = low_.data(), seen = seen_.data()](uint32_t g, int64_t v) {
                            seen[g] = 1;
                            if (__builtin_add_overflow(low[g], v, &low[g])) [[unlikely]] {
                              Carry(g, v < 0 ? -1 : 1);
                            }
                          });
  }

  void Merge(Groups groups, const Vector& states) override {
    ForEachValue<Int128>(groups, states, [this](uint32_t g, Int128 v) { AddWide(g, v); });
  }

  Vector Store(size_t first, size_t count) override {
    Vector states = Vector::Flat(type_, count);
    auto* sums = states.mutable_values<Int128>();
    for (size_t i = 0; i < count; ++i) {
      sums[i] = low_[first + i];
      if (carry_[first + i] == 0) continue;
      constexpr Int128 kTenTo19 = Int128{10'000'000'000} * 1'000'000'000;
      const bool wrapped =
          __builtin_add_overflow(sums[i], Int128{carry_[first + i]} << 64, &sums[i]);
      if (wrapped || sums[i] / kTenTo19 / kTenTo19 != 0) FailOverflow();
    }
    MarkUnseen(seen_.data() + first, states);
    return states;
  }

  size_t Bytes() const override { return low_.capacity() * (2 * sizeof(int64_t) + 1); }

 private:
  [[noreturn]] static void FailOverflow() {
    Fail(ErrorCode::kData, "overflow: a sum has more than 38 digits; sum it as a DOUBLE");
  }

  void Carry(uint32_t group, int64_t carry) {
    if (__builtin_add_overflow(carry_[group], carry, &carry_[group])) FailOverflow();
  }

  void AddWide(uint32_t group, Int128 value) {
    const auto low = static_cast<int64_t>(value);
    auto carry = static_cast<int64_t>((value - low) >> 64);
    if (__builtin_add_overflow(low_[group], low, &low_[group])) carry += low < 0 ? -1 : 1;
    if (carry != 0) Carry(group, carry);
    seen_[group] = 1;
  }

  const Type type_;
  const simd::Kernels& kernels_;
  std::vector<int64_t> low_;
  std::vector<int64_t> carry_;
  std::vector<uint8_t> seen_;
};

class FloatSumAccumulator final : public Accumulator {
 public:
  explicit FloatSumAccumulator(const Context& context)
      : kernels_(simd::KernelsFor(context.instruction_set)) {}

  void Resize(size_t groups) override {
    sums_.resize(groups);
    seen_.resize(groups);
  }

  void Update(Groups groups, std::span<const Vector> args) override { Merge(groups, args[0]); }

  void Merge(Groups groups, const Vector& values) override {
    const auto add = [sums = sums_.data(), seen = seen_.data()](uint32_t group, double value) {
      sums[group] += value;
      seen[group] = 1;
    };
    if (IsOneRun(groups, values)) {
      return add(groups.only, kernels_.sum_floats(values.values<double>(), groups.rows));
    }
    ForEachValue<double>(groups, values, add);
  }

  Vector Store(size_t first, size_t count) override {
    Vector states = Vector::Flat(TypeId::kDouble, count);
    std::copy_n(sums_.data() + first, count, states.mutable_values<double>());
    MarkUnseen(seen_.data() + first, states);
    return states;
  }

  size_t Bytes() const override { return sums_.capacity() * (sizeof(double) + 1); }

 private:
  const simd::Kernels& kernels_;
  std::vector<double> sums_;
  std::vector<uint8_t> seen_;
};

template <typename T, bool kGreatest>
class ExtremeAccumulator final : public Accumulator {
 public:
  ExtremeAccumulator(Type type, const Context& context)
      : type_(type), instruction_set_(context.instruction_set) {}

  void Resize(size_t groups) override {
    if constexpr (std::is_same_v<T, int64_t>) {
      best_.resize(groups, kGreatest ? INT64_MIN : INT64_MAX);
    } else {
      best_.resize(groups);
    }
    seen_.resize(groups);
  }

  void Update(Groups groups, std::span<const Vector> args) override { Merge(groups, args[0]); }

  void Merge(Groups groups, const Vector& values) override {
    // A new extreme soon becomes rare, so the branch predicts well.
    const auto offer = [&, best = best_.data(), seen = seen_.data()](uint32_t group, T value) {
      const T old = best[group];
      if (seen[group] != 0 && !(kGreatest ? Less(old, value) : Less(value, old))) return;
      if constexpr (kIsText) text_bytes_ += value.size() - old.size();
      best[group] = value;
      seen[group] = 1;
    };
    if constexpr (std::is_same_v<T, int64_t>) {
      if (IsOneRun(groups, values)) {
        const auto [least, greatest] =
            simd::ExtremesOf(instruction_set_, values.values<T>(), groups.rows);
        return offer(groups.only, kGreatest ? greatest : least);
      }
    }
    if constexpr (std::is_same_v<T, double>) {
      if (IsOneRun(groups, values)) return offer(groups.only, ExtremeOfFloats(values));
    }
    if constexpr (std::is_same_v<T, int64_t>) {
      // Without a branch, which would be mispredicted often where groups have only a few rows.
      return ForEachValue<T>(
          groups, values, [best = best_.data(), seen = seen_.data()](uint32_t g, T value) {
            best[g] = kGreatest ? std::max(best[g], value) : std::min(best[g], value);
            seen[g] = 1;
          });
    }
    ForEachValue<T>(groups, values, offer);
  }

  Vector Store(size_t first, size_t count) override {
    VectorBuilder states(type_);
    states.Reserve(count);
    for (size_t group = first; group < first + count; ++group) {
      seen_[group] != 0 ? states.Add<T>(best_[group]) : states.AddNull();
    }
    return states.Finish();
  }

  size_t Bytes() const override { return best_.capacity() * (sizeof(Kept) + 1) + text_bytes_; }

 private:
  static constexpr bool kIsText = std::is_same_v<T, std::string_view>;
  using Kept = std::conditional_t<kIsText, std::string, T>;

  double ExtremeOfFloats(const Vector& flat) const {
    return FromOrderedBits(
        simd::Vectorized(instruction_set_, [values = flat.values<double>(), rows = flat.size()] {
          int64_t best = OrderedBits(values[0]);
          for (size_t row = 0; row < rows; ++row) {
            best = kGreatest ? std::max(best, OrderedBits(values[row]))
                             : std::min(best, OrderedBits(values[row]));
          }
          return best;
        }));
  }

  const Type type_;
  const InstructionSet instruction_set_;
  std::vector<Kept> best_;
  std::vector<uint8_t> seen_;
  size_t text_bytes_ = 0;
};

StateKind FitCount(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  return {TypeId::kBigInt, [](const Context&) { return std::make_unique<CountAccumulator>(); }};
}

StateKind FitSum(std::span<const Type> args, std::span<const Datum> /*options*/) {
  if (IsFloat(args[0])) {
    return {TypeId::kDouble,
            [](const Context& context) { return std::make_unique<FloatSumAccumulator>(context); }};
  }
  const Type type = Type::Decimal(38, args[0].scale());
  return {type, [type](const Context& context) {
            return std::make_unique<ExactSumAccumulator>(type, context);
          }};
}

template <bool kGreatest>
StateKind FitExtreme(std::span<const Type> args, std::span<const Datum> /*options*/) {
  const auto make = [type = args[0]](const Context& context) {
    return WithPhysical(type, [&]<typename T>(T) -> std::unique_ptr<Accumulator> {
      return std::make_unique<ExtremeAccumulator<T, kGreatest>>(type, context);
    });
  };
  return {.type = args[0], .make = make, .ignores_repeats = true};
}

ExprPtr BindCount(const AggregateBinder& call) {
  if (call.size() == 0) return call.Need("count", {});
  const ExprPtr& value = call.arg(0);
  if (!call.call().distinct && value->is_constant() && !value->constant.is_null()) {
    return call.Need("count", {});
  }
  if (call.call().distinct && call.call().in_rollup && IsInteger(value->type)) {
    return MakeCall("bitmap_count", {call.Need("distinct_bitmap", {value})});
  }
  return call.Need("count", {value});
}

ExprPtr BindCountIf(const AggregateBinder& call) {
  const ExprPtr condition = MakeImplicitCast(call.arg(0), TypeId::kBoolean);
  if (condition == nullptr || call.call().distinct) call.Refuse("a BOOLEAN, without DISTINCT");
  return call.Counting(condition);
}

ExprPtr NeedSum(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (!IsNumber(type) && type != TypeId::kBoolean && type != TypeId::kNull) call.Refuse("a number");
  return call.Need("sum", {call.arg(0)});
}

ExprPtr BindSum(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (type == TypeId::kInterval) return SumOfIntervals(call);
  const bool stays_wide =
      IsFloat(type) || type.id() == TypeId::kDecimal || type == TypeId::kUBigInt;
  return stays_wide ? NeedSum(call) : MakeCast(NeedSum(call), TypeId::kBigInt);
}

ExprPtr BindAverage(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (IsTime(type) || type == TypeId::kTime || type == TypeId::kInterval)
    return AverageOfTimes(call);
  return MakeCall("/", {NeedSum(call), call.Need("count", {call.arg(0)})});
}

ExprPtr BindMin(const AggregateBinder& call) { return call.Need("min", {call.arg(0)}); }
ExprPtr BindMax(const AggregateBinder& call) { return call.Need("max", {call.arg(0)}); }

}  // namespace

AggregateFamily BasicAggregates() {
  static constexpr StateEntry kStates[] = {
      {"count", 0, 1, FitCount},
      {"sum", 1, 1, FitSum},
      {"min", 1, 1, FitExtreme<false>},
      {"max", 1, 1, FitExtreme<true>},
  };
  static constexpr AggregateEntry kAggregates[] = {
      {"count", 0, 1, BindCount},      {"sum", 1, 1, BindSum},         {"avg", 1, 1, BindAverage},
      {"mean", 1, 1, BindAverage},     {"min", 1, 1, BindMin},         {"max", 1, 1, BindMax},
      {"count_if", 1, 1, BindCountIf}, {"countif", 1, 1, BindCountIf},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
