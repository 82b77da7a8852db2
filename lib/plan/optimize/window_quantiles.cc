#include "plan/optimize/window_quantiles.h"

#include <algorithm>

#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Adds a call that gives what `finish` makes of the state of one of the window's calls, and returns
// its column; null if `finish` is anything else.
ExprPtr AddQuantileCall(WindowNode& window, const Expr& finish, PlanColumns& columns) {
  if (!finish.Calls("$quantile_cont") && !finish.Calls("$quantile_disc")) return nullptr;
  const ExprPtr& list = finish.args[0];
  const ExprPtr& fraction = finish.args[1];
  if (!list->is_column() || fraction->type != TypeId::kDouble) return nullptr;
  const auto call = std::ranges::find(window.calls, list->column, &WindowNode::Call::id);
  if (call == window.calls.end() || !call->state || call->state->distinct) return nullptr;
  ExprPtr value = call->state->args[0];
  if (call->state->filter != nullptr) {
    value = MakeCall("case", {call->state->filter, value, MakeConstant(Datum::Null(value->type))});
  }
  const std::string name = finish.function->name.substr(1);
  window.calls.push_back({.id = columns.Add(name, finish.type),
                          .function = name,
                          .args = {value, fraction},
                          .frame = call->frame});
  return columns.Reference(window.calls.back().id);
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
