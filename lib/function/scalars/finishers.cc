// Internal functions that prepare the arguments of aggregates and finish their states. SQL cannot
// call these.
#include <algorithm>

#include "base/time_sets.h"
#include "column/list.h"
#include "function/funnel.h"
#include "function/quantile.h"
#include "function/scalars/families.h"
#include "function/series.h"
#include "sketch/sketch.h"

namespace quern::internal {
namespace {

template <typename T>
T QuantileOf(std::span<T> values, double fraction, bool interpolates) {
  return ExactQuantile(values.size(), fraction, interpolates, [values](size_t position) {
    T* nth = values.data() + position;
    std::nth_element(values.data(), nth, values.data() + values.size(),
                     [](T a, T b) { return Less(a, b); });
    return *nth;
  });
}

// Of lists that hold some values and no NULLs.
template <typename T>
Vector QuantilesOfLists(const Vector& lists, size_t rows, const Datum& fractions,
                        bool interpolates) {
  const Type element = lists.type().element();
  const bool several = fractions.type() != TypeId::kDouble;
  VectorBuilder result(several ? lists.type() : element);
  for (size_t row = 0; row < rows; ++row) {
    VectorBuilder elements(element);
    if (lists.IsNull(row) || AppendElements(lists.At<std::string_view>(row), elements) == 0) {
      result.AddNull();
      continue;
    }
    Vector decoded = elements.Finish();
    const std::span values(decoded.mutable_values<T>(), decoded.size());
    if (!several) {
      result.Add(QuantileOf(values, fractions.as<double>(), interpolates));
      continue;
    }
    ListWriter quantiles;
    for (ListReader each(fractions.as<std::string_view>(), TypeId::kDouble); each.Next();) {
      quantiles.Add(QuantileOf(values, each.Get<double>(), interpolates));
    }
    result.Add(quantiles.bytes());
  }
  return result.Finish();
}

template <bool kInterpolates>
ExprPtr FitExactQuantile(ScalarCall& call) {
  const Datum fractions = call.Constant(1, "the quantile");
  const Type element = call.type(0).element();
  return call.Total(fractions.type() == TypeId::kDouble ? element : call.type(0),
                    [=](std::span<const Vector> args, size_t rows, const Context&) {
                      return WithPhysical(element, [&]<typename T>(T) {
                        return QuantilesOfLists<T>(args[0], rows, fractions, kInterpolates);
                      });
                    });
}

// Of a list without NULLs: its commonest element, or the least of those that tie, as a list.
std::string_view CommonestElement(std::string_view list, Type type) {
  std::vector<std::string_view> elements;
  for (ListReader each(list, type); each.Next();) elements.push_back(each.encoded());
  std::sort(elements.begin(), elements.end());
  std::string_view commonest;
  // An element becomes the mode as soon as its count exceeds that of the mode so far.
  for (size_t i = 0, most = 0; i < elements.size(); ++i) {
    if (elements[i] != elements[i - most]) continue;
    commonest = elements[i];
    ++most;
  }
  return commonest;
}

ExprPtr FitMode(ScalarCall& call) {
  const Type element = call.type(0).element();
  return call.Total(element, [element](std::span<const Vector> args, size_t rows, const Context&) {
    VectorBuilder modes(element);
    for (size_t row = 0; row < rows; ++row) {
      const auto list = args[0].IsNull(row) ? "" : args[0].At<std::string_view>(row);
      if (AppendElements(CommonestElement(list, element), modes) == 0) modes.AddNull();
    }
    return modes.Finish();
  });
}

// The arguments are, for each key, its value, whether it descends, and whether its NULLs come
// first. The result is bytes that sort in that order.
Vector OrderKeysOfRows(Type type, std::span<const Vector> args, size_t rows) {
  Vector keys = Vector::Flat(type, rows);
  std::string key;
  ListWriter value;
  for (size_t row = 0; row < rows; ++row) {
    key.clear();
    for (size_t i = 0; i < args.size(); i += 3) {
      const char flip = args[i + 1].At<int64_t>(row) != 0 ? '\xFF' : '\0';
      key += !args[i].IsNull(row) ? '1' : args[i + 2].At<int64_t>(row) != 0 ? '0' : '2';
      value.Clear();
      value.AddRow(args[i], row);
      for (const char byte : value.bytes()) key += static_cast<char>(byte ^ flip);
    }
    keys.mutable_values<std::string_view>()[row] = keys.arena().Copy(key);
  }
  return keys;
}

// Of a state of arg_min or arg_max, and NULLs that have the types of its value and its key.
ExprPtr FitPicked(ScalarCall& call) {
  return call.Partial(call.type(1), [](std::span<const Vector> args, size_t rows, const Context&) {
    VectorBuilder values(args[1].type());
    for (size_t row = 0; row < rows; ++row) {
      if (args[0].IsNull(row)) {
        values.AddNull();
        continue;
      }
      const auto pair = args[0].At<std::string_view>(row);
      ListReader key(pair, args[2].type());
      QUERN_CHECK(key.Next() && AppendElements(pair.substr(key.encoded().size()), values) == 1);
    }
    return values.Finish();
  });
}

// Of a list of keys, each followed by its value as a list of one. Equal keys go by their values.
std::string ValuesInOrder(std::string_view keyed) {
  std::vector<std::pair<std::string_view, std::string_view>> rows;
  for (ListReader each(keyed, TypeId::kBlob); each.Next();) {
    const std::string_view key = each.encoded();
    QUERN_CHECK(each.Next());
    rows.emplace_back(key, each.encoded());
  }
  std::sort(rows.begin(), rows.end());
  std::string list;
  for (const auto& [key, value] : rows) {
    ListReader only(value, TypeId::kBlob);
    only.Next();
    list += only.Get<std::string_view>();
  }
  return list;
}

// Of a keyed list, and a NULL that has the type of the result.
ExprPtr FitInOrder(ScalarCall& call) {
  return call.Total(call.type(1), [](std::span<const Vector> args, size_t rows, const Context&) {
    return MapRows(args[1].type(), args.first(1), rows,
                   [](std::string_view keyed) { return ValuesInOrder(keyed); });
  });
}

}  // namespace

Scalars FinisherScalars() {
  using namespace sql_types;
  return {
      {"$quantile_cont", {kAnyList, kAny}, FitExactQuantile<true>},
      {"$quantile_disc", {kAnyList, kAny}, FitExactQuantile<false>},
      {"$mode", {kAnyList}, FitMode},
      Scalar("$order_key", {kAny}, kBlob, OrderKeysOfRows, /*can_fail=*/false).Variadic(),
      {"$in_order", {kAnyList, kAnyList}, FitInOrder},
      {"$picked", {kBlob, kAny, kAny}, FitPicked},
      Total("$float_bits", {kDouble}, kBigInt, [](double value) { return OrderedBits(value); }),
      Total("$from_float_bits", {kBigInt}, kDouble,
            [](int64_t bits) { return FromOrderedBits(bits); }),
      Total("$funnel", {kBlob, kBigInt}, kBigInt,
            [](std::string_view events, int64_t window) {
              return FunnelStepsReached(events, window);
            }),
      Total("$strict_funnel", {kBlob, kBigInt}, kBigInt,
            [](std::string_view events, int64_t window) {
              return StrictFunnelStepsReached(events, window);
            }),
      Partial("$fold_series", {kBlob}, kBlob,
              [](std::string_view stored) {
                Series series = Series::Read(stored);
                series.Fold();
                return StoredForm(series);
              }),
      Partial("$counter_increase", {kBlob}, kDouble,
              [](std::string_view series) { return Series::Read(series).Totals().increase; }),
      Partial("$time_integral", {kBlob}, kDouble,
              [](std::string_view series) {
                return Series::Read(series).Totals().integral / kMicrosPerSecond;
              }),
      Partial(
          "$time_weighted_avg", {kBlob}, kDouble,
          [](std::string_view series) -> std::optional<double> {
            const SeriesStretch all = Series::Read(series).Totals();
            if (all.first.time == all.last.time) return std::nullopt;
            return all.integral / static_cast<double>(LengthOf({all.first.time, all.last.time}));
          }),
  };
}

}  // namespace quern::internal
