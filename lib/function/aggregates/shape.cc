// The shape of a distribution: skewness, kurtosis and the median absolute deviation.
#include <array>

#include "base/error.h"
#include "column/list.h"
#include "column/number.h"
#include "function/aggregates/registry.h"

namespace quern::internal {
namespace {

// A stored state is a DOUBLE[] of these five, in order.
struct CentralMoments {
  double count = 0;
  double mean = 0;
  // Sums of powers of the distances from the mean.
  double squares = 0;
  double cubes = 0;
  double fourths = 0;

  // Each side's sums are moved to the common mean, by the binomial theorem.
  void Combine(const CentralMoments& other) {
    const double total = count + other.count;
    const double common_mean = mean + (other.mean - mean) * (other.count / total);
    const CentralMoments a = count == 0 ? *this : About(common_mean);
    const CentralMoments b = other.About(common_mean);
    *this = {total, common_mean, a.squares + b.squares, a.cubes + b.cubes, a.fourths + b.fourths};
  }

  CentralMoments About(double center) const {
    const double d = mean - center;
    return {count, center, squares + count * d * d, cubes + (3 * squares + count * d * d) * d,
            fourths + (4 * cubes + (6 * squares + count * d * d) * d) * d};
  }
};

constexpr std::array kCentralMomentFields = {&CentralMoments::count, &CentralMoments::mean,
                                             &CentralMoments::squares, &CentralMoments::cubes,
                                             &CentralMoments::fourths};

class CentralMomentAccumulator final : public Accumulator {
 public:
  void Resize(size_t groups) override { moments_.resize(groups); }

  void Update(Groups groups, std::span<const Vector> args) override {
    ForEachValue<double>(groups, args[0], [this](uint32_t group, double x) {
      moments_[group].Combine({1, x});
    });
  }

  void Merge(Groups groups, const Vector& states) override {
    ForEachValue<std::string_view>(groups, states, [this](uint32_t group, std::string_view state) {
      CentralMoments stored;
      ListReader reader(state, TypeId::kDouble);
      for (const auto field : kCentralMomentFields) {
        if (!reader.Next() || reader.is_null())
          Fail(ErrorCode::kCorrupt, "a stored skewness is damaged");
        stored.*field = reader.Get<double>();
      }
      moments_[group].Combine(stored);
    });
  }

  Vector Store(size_t first, size_t count) override {
    VectorBuilder states(Type::List(TypeId::kDouble));
    ListWriter out;
    for (const CentralMoments& moments : std::span(moments_).subspan(first, count)) {
      out.Clear();
      for (const auto field : kCentralMomentFields) out.Add(moments.*field);
      moments.count == 0 ? states.AddNull() : states.Add(out.bytes());
    }
    return states.Finish();
  }

  size_t Bytes() const override { return moments_.capacity() * sizeof(CentralMoments); }

 private:
  std::vector<CentralMoments> moments_;
};

StateKind FitCentralMoments(std::span<const Type> /*args*/, std::span<const Datum> /*options*/) {
  return {Type::List(TypeId::kDouble),
          [](const Context&) { return std::make_unique<CentralMomentAccumulator>(); }};
}

ExprPtr BindShape(const AggregateBinder& call) {
  const Type type = call.arg(0)->type;
  if (!IsNumber(type) && type != TypeId::kNull) call.Refuse("a number");
  const ExprPtr state = call.Need("central_moments", {MakeCast(call.arg(0), TypeId::kDouble)});
  const auto field = [&](int64_t position) {
    return MakeCall("list_extract", {state, MakeConstant(Datum::BigInt(position))});
  };
  const std::string name = AsciiLower(call.call().name);
  return MakeCall("$" + name, {field(1), field(3), field(name == "skewness" ? 4 : 5)});
}

ExprPtr BindMedianAbsoluteDeviation(const AggregateBinder& call) {
  const ExprPtr& value = call.arg(0);
  const auto of_doubles = [&](const ExprPtr& number) {
    return MakeCall("$mad", {call.Need("values", {MakeCast(number, TypeId::kDouble)})});
  };
  if (IsTime(value->type) || value->type == TypeId::kTime || value->type == TypeId::kInterval) {
    const ExprPtr micros = MakeCast(of_doubles(MakeCall("epoch_us", {value})), TypeId::kBigInt);
    return MakeCall("-", {MakeCall("make_timestamp", {micros}), MakeConstant(Datum::Timestamp(0))});
  }
  if (!IsNumber(value->type) && value->type != TypeId::kNull)
    call.Refuse("a number, a time or an interval");
  if (value->type.scale() == 0 || PhysicalOf(value->type) != Physical::kInt)
    return of_doubles(value);
  // Counted in units of the last place, differences are exact.
  const ExprPtr units_in_one =
      MakeConstant(Datum::BigInt(static_cast<int64_t>(kPowersOfTen[value->type.scale()])));
  return MakeCall("/", {of_doubles(MakeCall("*", {value, units_in_one})), units_in_one});
}

}  // namespace

AggregateFamily ShapeAggregates() {
  static constexpr StateEntry kStates[] = {{"central_moments", 1, 1, FitCentralMoments}};
  static constexpr AggregateEntry kAggregates[] = {
      {"skewness", 1, 1, BindShape},
      {"kurtosis", 1, 1, BindShape},
      {"kurtosis_pop", 1, 1, BindShape},
      {"mad", 1, 1, BindMedianAbsoluteDeviation},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
