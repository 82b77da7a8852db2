// What the aggregates of order and shape make of their states. SQL cannot call these.
#include <algorithm>

#include "column/list.h"
#include "function/quantile.h"
#include "function/scalars/families.h"

namespace quern::internal {
namespace {

// As they are encoded, which orders as they do.
using EncodedValues = std::vector<std::string_view>;

EncodedValues GreatestFirst(std::string_view list, Type element) {
  EncodedValues values;
  for (ListReader each(list, element); each.Next();) values.push_back(each.encoded());
  std::ranges::sort(values, std::greater());
  return values;
}

// The call's first argument holds some values and no NULLs. `pick` gives a list of some of them,
// which is the result if `several`, and otherwise holds the result.
template <typename Pick>
ExprPtr FinishPickingFromGreatest(ScalarCall& call, bool several, Pick pick) {
  const Type list = call.type(0);
  const Type type = several ? list : list.element();
  return call.Total(type, [=](std::span<const Vector> args, size_t rows, const Context&) {
    VectorBuilder out(type);
    for (size_t row = 0; row < rows; ++row) {
      if (args[0].IsNull(row) || args[0].At<std::string_view>(row).empty()) {
        out.AddNull();
        continue;
      }
      const std::string picked =
          pick(GreatestFirst(args[0].At<std::string_view>(row), list.element()));
      several ? out.Add<std::string_view>(picked) : static_cast<void>(AppendElements(picked, out));
    }
    return out.Finish();
  });
}

ExprPtr FitDescendingQuantile(ScalarCall& call) {
  const bool several = call.type(1) != TypeId::kDouble;
  const Datum fractions =
      (several ? call.args[1] : MakeCall("list_value", {call.args[1]}))->constant;
  return FinishPickingFromGreatest(call, several, [fractions](const EncodedValues& values) {
    std::string picked;
    for (ListReader each(fractions.as<std::string_view>(), TypeId::kDouble); each.Next();) {
      picked += values[PositionOfQuantile(each.Get<double>(), values.size())];
    }
    return picked;
  });
}

// The commonest value, or the greatest of those that tie.
ExprPtr FitDescendingMode(ScalarCall& call) {
  return FinishPickingFromGreatest(call, /*several=*/false, [](const EncodedValues& values) {
    std::span<const std::string_view> longest;
    for (auto run = values.begin(); run != values.end();) {
      const auto end = std::upper_bound(run, values.end(), *run, std::greater());
      if (end - run > std::ssize(longest)) longest = {run, end};
      run = end;
    }
    return std::string(longest[0]);
  });
}

// Of a list of BLOBs that each hold a key and a value, and NULLs that have the types of the value
// and the key.
ExprPtr FitValuesOfPairs(ScalarCall& call) {
  const Type type = Type::List(call.type(1));
  const auto values = [key_type = call.type(2)](std::string_view pairs) {
    std::string list;
    for (ListReader each(pairs, TypeId::kBlob); each.Next();) {
      const auto pair = each.Get<std::string_view>();
      ListReader key(pair, key_type);
      QUERN_CHECK(key.Next());
      list += pair.substr(key.encoded().size());
    }
    return list;
  };
  return call.Finish(type, {.kernel = RowKernel(type, values), .sole_arg = 0});
}

double MedianOf(std::vector<double>& values) {
  return ExactQuantile(values.size(), 0.5, /*interpolates=*/true, [&](size_t position) {
    std::ranges::nth_element(values, values.begin() + static_cast<ptrdiff_t>(position),
                             Less<double>);
    return values[position];
  });
}

std::optional<double> MedianAbsoluteDeviation(std::string_view list) {
  std::vector<double> values;
  for (ListReader each(list, TypeId::kDouble); each.Next();) values.push_back(each.Get<double>());
  if (values.empty()) return std::nullopt;
  const double median = MedianOf(values);
  for (double& value : values) value = std::abs(value - median);
  return MedianOf(values);
}

// These three take a count, and the sums of powers of the distances from the mean.

std::optional<double> SampleSkewness(double n, double squares, double cubes) {
  if (n < 3 || squares == 0) return std::nullopt;
  return n * std::sqrt(n - 1) / (n - 2) * (cubes / squares) / std::sqrt(squares);
}

std::optional<double> PopulationKurtosis(double n, double squares, double fourths) {
  if (squares == 0) return std::nullopt;
  return n * (fourths / squares) / squares - 3;
}

std::optional<double> SampleKurtosis(double n, double squares, double fourths) {
  const std::optional<double> excess = PopulationKurtosis(n, squares, fourths);
  if (n < 4 || !excess) return std::nullopt;
  return ((n + 1) * *excess + 6) * (n - 1) / ((n - 2) * (n - 3));
}

}  // namespace

Scalars DistributionScalars() {
  using namespace sql_types;
  return {
      {"$quantile_descending", {kAnyList, kAny}, FitDescendingQuantile},
      {"$mode_descending", {kAnyList}, FitDescendingMode},
      {"$values_of_pairs", {kAnyList, kAny, kAny}, FitValuesOfPairs},
      Total("$mad", {Type::List(kDouble)}, kDouble,
            [](std::string_view list) { return MedianAbsoluteDeviation(list); }),
      Total(
          "$skewness", {kDouble, kDouble, kDouble}, kDouble,
          [](double n, double squares, double cubes) { return SampleSkewness(n, squares, cubes); }),
      Total("$kurtosis", {kDouble, kDouble, kDouble}, kDouble,
            [](double n, double squares, double fourths) {
              return SampleKurtosis(n, squares, fourths);
            }),
      Total("$kurtosis_pop", {kDouble, kDouble, kDouble}, kDouble,
            [](double n, double squares, double fourths) {
              return PopulationKurtosis(n, squares, fourths);
            }),
  };
}

}  // namespace quern::internal
