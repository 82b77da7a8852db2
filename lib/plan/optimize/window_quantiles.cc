#include "plan/optimize/window_quantiles.h"

#include <algorithm>

#include "column/list.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Adds calls that give what `finish` makes of the state of one of the window's calls, and returns
// the result in terms of them; null if `finish` is anything else.
ExprPtr AddQuantileCall(WindowNode& window, const Expr& finish, PlanColumns& columns) {
  if (!finish.Calls("$quantile_cont") && !finish.Calls("$quantile_disc") &&
      !finish.Calls("$mode")) {
    return nullptr;
  }
  const ExprPtr& list = finish.args[0];
  if (!list->is_column()) return nullptr;
  const auto call = std::ranges::find(window.calls, list->column, &WindowNode::Call::id);
  if (call == window.calls.end() || !call->state || call->state->distinct) return nullptr;

  ExprPtr value = call->state->args[0];
  if (call->state->filter != nullptr) {
    value = MakeCall("case", {call->state->filter, value, MakeConstant(Datum::Null(value->type))});
  }
  const auto add = [&, name = finish.function->name.substr(1),
                    frame = call->frame](std::vector<ExprPtr> args) {
    window.calls.push_back({.id = columns.Add(name, value->type),
                            .function = name,
                            .args = std::move(args),
                            .frame = frame});
    return columns.Reference(window.calls.back().id);
  };
  if (finish.Calls("$mode")) return add({value});
  const ExprPtr& fractions = finish.args[1];
  if (fractions->type == TypeId::kDouble) return add({value, fractions});

  std::vector<ExprPtr> quantiles;
  for (ListReader each(fractions->constant.as<std::string_view>(), TypeId::kDouble); each.Next();) {
    quantiles.push_back(add({value, MakeConstant(Datum::Double(each.Get<double>()))}));
  }
  if (quantiles.empty()) return nullptr;
  return MakeCall("case",
                  {MakeCall("is_null", {quantiles[0]}), MakeConstant(Datum::Null(finish.type)),
                   MakeCall("list_value", quantiles)});
}

bool PassesAllColumnsOn(Plan& plan) {
  return plan.As<WindowNode>() != nullptr || plan.As<FilterNode>() != nullptr ||
         plan.As<SortNode>() != nullptr || plan.As<UnnestNode>() != nullptr;
}

}  // namespace

void SlideWindowQuantiles(Plan& plan, PlanColumns& columns) {
  if (plan.inputs.empty()) return;
  for (Plan* below = plan.inputs[0].get(); PassesAllColumnsOn(*below);
       below = below->inputs[0].get()) {
    WindowNode* window = below->As<WindowNode>();
    if (window == nullptr) continue;
    ForEachExpr(plan, [&](ExprPtr& expr) {
      expr = Rewrite(expr,
                     [&](const ExprPtr& part) { return AddQuantileCall(*window, *part, columns); });
    });
  }
  for (PlanPtr& input : plan.inputs) SlideWindowQuantiles(*input, columns);
}

}  // namespace quern::internal
