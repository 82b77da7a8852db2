// What the aggregates of ordered sets make of a list of values. SQL cannot call these.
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

}  // namespace

Scalars DistributionScalars() {
  using namespace sql_types;
  return {
      {"$quantile_descending", {kAnyList, kAny}, FitDescendingQuantile},
      {"$mode_descending", {kAnyList}, FitDescendingMode},
  };
}

}  // namespace quern::internal
