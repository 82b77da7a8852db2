// Variance, standard deviation, covariance, correlation and regression.
#include <algorithm>
#include <array>
#include <numeric>

#include "base/error.h"
#include "column/list.h"
#include "function/aggregates/registry.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

// The positions in a stored state, which is a DOUBLE[]. Squares and products are of the distances
// from the means. With one argument, it ends before kMeanY.
enum Moment : uint8_t { kRowCount, kMeanX, kSquaresX, kMeanY, kSquaresY, kProducts };

// Sums of the differences from a group's first value. Sums of the values themselves would lose
// precision by cancellation, and a running mean would need a division for each row.
struct ShiftedSums {
  double origin = 0;
  double sum = 0;
  double squares = 0;

  // Takes in `count` values with this mean, and returns the mean's distance.
  double Add(double count, double mean, double squares_from_mean) {
    const double distance = mean - origin;
    sum += count * distance;
    squares += squares_from_mean + count * distance * distance;
    return distance;
  }

  void Write(double count, ListWriter& out) const {
    const double squares_from_mean = squares - sum * (sum / count);
    out.Add(origin + sum / count);
    out.Add(squares_from_mean < 0 ? 0.0 : squares_from_mean);
  }
};

class MomentAccumulator final : public Accumulator {
 public:
  MomentAccumulator(bool paired, const Context& context)
      : paired_(paired), instruction_set_(context.instruction_set) {}

  void Resize(size_t groups) override {
    firsts_.resize(groups);
    if (paired_) seconds_.resize(groups);
  }

  void Update(Groups groups, std::span<const Vector> args) override {
    if (groups.ids == nullptr) return UpdateOneGroup(groups.only, args);
    if (!paired_) {
      return ForEachValue<double>(groups, args[0], [firsts = firsts_.data()](uint32_t g, double x) {
        firsts[g].Add(1, x, 0);
      });
    }
    const Vector xs = args[0].Flatten();
    const Vector ys = args[1].Flatten();
    for (size_t row = 0; row < groups.rows; ++row) {
      AddPairs(groups.ids[row], {1, xs.values<double>()[row], 0, ys.values<double>()[row], 0, 0});
    }
  }

  void Merge(Groups groups, const Vector& states) override {
    ForEachValue<std::string_view>(groups, states, [this](uint32_t group, std::string_view state) {
      Moments moments{};
      ListReader reader(state, TypeId::kDouble);
      for (size_t i = 0; i < (paired_ ? moments.size() : size_t{kMeanY}); ++i) {
        if (!reader.Next() || reader.is_null()) {
          Fail(ErrorCode::kCorrupt, "a stored variance is damaged");
        }
        moments[i] = reader.Get<double>();
      }
      if (paired_) return AddPairs(group, moments);
      firsts_[group].Add(moments[kRowCount], moments[kMeanX], moments[kSquaresX]);
    });
  }

  Vector Store(size_t first, size_t count) override {
    VectorBuilder states(Type::List(TypeId::kDouble));
    ListWriter out;
    for (size_t group = first; group < first + count; ++group) {
      const auto& [rows, x] = firsts_[group];
      if (rows == 0) {
        states.AddNull();
        continue;
      }
      out.Clear();
      out.Add(rows);
      x.Write(rows, out);
      if (paired_) {
        const auto& [y, products] = seconds_[group];
        y.Write(rows, out);
        out.Add(products - x.sum * (y.sum / rows));
      }
      states.Add(out.bytes());
    }
    return states.Finish();
  }

  size_t Bytes() const override {
    return firsts_.capacity() * sizeof(First) + seconds_.capacity() * sizeof(Second);
  }

 private:
  using Moments = std::array<double, kProducts + 1>;

  struct First {
    double rows = 0;
    ShiftedSums x;

    double Add(double count, double mean, double squares) {
      if (rows == 0) x.origin = mean;
      rows += count;
      return x.Add(count, mean, squares);
    }
  };

  struct Second {
    ShiftedSums y;
    double products = 0;
  };

  // Sums in several independent lanes, which the compiler keeps in one register.
  template <typename Term>
  double SumOf(size_t rows, Term term) const {
    return simd::Vectorized(instruction_set_, [=] {
      constexpr size_t kLanes = 8;
      std::array<double, kLanes> sums{};
      size_t row = 0;
      for (; row + kLanes <= rows; row += kLanes) {
        for (size_t lane = 0; lane < kLanes; ++lane) sums[lane] += term(row + lane);
      }
      for (; row < rows; ++row) sums[0] += term(row);
      return std::accumulate(sums.begin(), sums.end(), 0.0);
    });
  }

  void AddAll(const double* values, size_t rows, ShiftedSums& to) const {
    const auto distance = [values, origin = to.origin](size_t row) { return values[row] - origin; };
    to.sum += SumOf(rows, distance);
    to.squares += SumOf(rows, [=](size_t row) { return distance(row) * distance(row); });
  }

  void UpdateOneGroup(uint32_t group, std::span<const Vector> args) {
    const Vector flat_x = args[0].Flatten();
    const double* xs = flat_x.values<double>();
    const size_t rows = flat_x.size();
    First& first = firsts_[group];
    const bool is_new = first.rows == 0;
    if (is_new) first.x.origin = xs[0];
    first.rows += static_cast<double>(rows);
    AddAll(xs, rows, first.x);
    if (!paired_) return;

    const Vector flat_y = args[1].Flatten();
    const double* ys = flat_y.values<double>();
    Second& second = seconds_[group];
    if (is_new) second.y.origin = ys[0];
    AddAll(ys, rows, second.y);
    second.products += SumOf(rows, [xs, ys, x0 = first.x.origin, y0 = second.y.origin](size_t row) {
      return (xs[row] - x0) * (ys[row] - y0);
    });
  }

  void AddPairs(uint32_t group, const Moments& m) {
    Second& second = seconds_[group];
    if (firsts_[group].rows == 0) second.y.origin = m[kMeanY];
    const double dx = firsts_[group].Add(m[kRowCount], m[kMeanX], m[kSquaresX]);
    const double dy = second.y.Add(m[kRowCount], m[kMeanY], m[kSquaresY]);
    second.products += m[kProducts] + m[kRowCount] * dx * dy;
  }

  const bool paired_;
  const InstructionSet instruction_set_;
  std::vector<First> firsts_;
  std::vector<Second> seconds_;
};

StateKind FitMoments(std::span<const Type> args, std::span<const Datum> /*options*/) {
  return {Type::List(TypeId::kDouble), [paired = args.size() == 2](const Context& context) {
            return std::make_unique<MomentAccumulator>(paired, context);
          }};
}

ExprPtr NeedMoments(const AggregateBinder& call) {
  std::vector<ExprPtr> args;
  for (const ExprPtr& arg : call.call().args) {
    if (!IsNumber(arg->type) && arg->type != TypeId::kNull) call.Refuse("numbers");
    args.push_back(MakeCast(arg, TypeId::kDouble));
  }
  return call.Need("moments", std::move(args));
}

ExprPtr MomentOf(const ExprPtr& state, Moment moment) {
  return MakeCall("list_extract", {state, MakeConstant(Datum::BigInt(moment + 1))});
}

// Of a sample, which has one degree of freedom fewer, or of the whole population. With two
// arguments it is the covariance.
template <bool kSample>
ExprPtr BindVariance(const AggregateBinder& call) {
  const ExprPtr state = NeedMoments(call);
  ExprPtr rows = MomentOf(state, kRowCount);
  if (kSample) rows = MakeCall("-", {rows, MakeConstant(Datum::Double(1))});
  return MakeCall("/", {MomentOf(state, call.size() == 2 ? kProducts : kSquaresX), rows});
}

template <bool kSample>
ExprPtr BindDeviation(const AggregateBinder& call) {
  return MakeCall("sqrt", {BindVariance<kSample>(call)});
}

ExprPtr BindCorrelation(const AggregateBinder& call) {
  const ExprPtr state = NeedMoments(call);
  ExprPtr squares = MakeCall("*", {MomentOf(state, kSquaresX), MomentOf(state, kSquaresY)});
  return MakeCall("/", {MomentOf(state, kProducts), MakeCall("sqrt", {std::move(squares)})});
}

// A line is fitted to (y, x), so the state's X is the line's y.
ExprPtr BindSlope(const AggregateBinder& call) {
  const ExprPtr state = NeedMoments(call);
  return MakeCall("/", {MomentOf(state, kProducts), MomentOf(state, kSquaresY)});
}

ExprPtr BindIntercept(const AggregateBinder& call) {
  const ExprPtr state = NeedMoments(call);
  return MakeCall(
      "-", {MomentOf(state, kMeanX), MakeCall("*", {BindSlope(call), MomentOf(state, kMeanY)})});
}

// A level line fits a constant y perfectly.
ExprPtr BindDetermination(const AggregateBinder& call) {
  const ExprPtr r = BindCorrelation(call);
  const ExprPtr if_level =
      MakeCall("case", {MakeCall("is_null", {BindSlope(call)}), MakeConstant(Datum()),
                        MakeConstant(Datum::Double(1))});
  return MakeCall("coalesce", {MakeCall("*", {r, r}), if_level});
}

}  // namespace

AggregateFamily MomentAggregates() {
  static constexpr StateEntry kStates[] = {{"moments", 1, 2, FitMoments}};
  static constexpr AggregateEntry kAggregates[] = {
      {"variance", 1, 1, BindVariance<true>},
      {"var_samp", 1, 1, BindVariance<true>},
      {"var_pop", 1, 1, BindVariance<false>},
      {"stddev", 1, 1, BindDeviation<true>},
      {"stddev_samp", 1, 1, BindDeviation<true>},
      {"stddev_pop", 1, 1, BindDeviation<false>},
      {"covar_samp", 2, 2, BindVariance<true>},
      {"covar_pop", 2, 2, BindVariance<false>},
      {"corr", 2, 2, BindCorrelation},
      {"regr_slope", 2, 2, BindSlope},
      {"regr_intercept", 2, 2, BindIntercept},
      {"regr_r2", 2, 2, BindDetermination},
  };
  return {kStates, kAggregates};
}

}  // namespace quern::internal
