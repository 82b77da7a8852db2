#include "plan/optimize/sliding_aggregates.h"

#include <algorithm>

#include "base/stack.h"
#include "column/list.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

ExprPtr NullUnless(const ExprPtr& condition, const ExprPtr& value) {
  return MakeCall("case", {condition, value, MakeConstant(Datum::Null(value->type))});
}

// Adds calls that give what `finish` makes of the state of one of the window's calls, and returns
// the result in terms of them; null if `finish` is anything else.
ExprPtr AddSlidingCall(WindowNode& window, const Expr& finish, PlanColumns& columns) {
  constexpr std::string_view kFinishers[] = {"$quantile_cont", "$quantile_disc", "$mode", "$funnel",
                                             "length"};
  if (std::ranges::none_of(kFinishers, [&](auto name) { return finish.Calls(name); }) ||
      !finish.args[0]->is_column()) {
    return nullptr;
  }
  const auto found = std::ranges::find(window.calls, finish.args[0]->column, &WindowNode::Call::id);
  if (found == window.calls.end() || !found->state) return nullptr;
  const State state = *found->state;

  ExprPtr value = state.args[0];
  if (state.filter != nullptr) value = NullUnless(state.filter, value);
  const auto add = [&, frame = found->frame](std::string_view name, Type type,
                                             std::vector<ExprPtr> args) {
    window.calls.push_back({.id = columns.Add(std::string(name), type),
                            .function = std::string(name),
                            .args = std::move(args),
                            .frame = frame});
    return columns.Reference(window.calls.back().id);
  };
  if (finish.Calls("$funnel")) {
    if (found->frame.exclusion != WindowFrame::Exclusion::kNoOthers) return nullptr;
    std::vector<ExprPtr> args = {finish.args[1], value};
    args.insert(args.end(), state.args.begin() + 1, state.args.end());
    return add("window_funnel", finish.type, std::move(args));
  }
  if (finish.Calls("length")) {
    if (state.name != "sessions") return nullptr;
    const ExprPtr count =
        add("session_count", finish.type, {value, MakeConstant(state.options[0])});
    return NullUnless(MakeCall(">", {count, MakeConstant(Datum::BigInt(0))}), count);
  }

  const auto add_quantile = [&](double fraction) {
    return add(finish.Calls("$quantile_cont") ? "quantile_cont" : "quantile_disc", value->type,
               {value, MakeConstant(Datum::Double(fraction)),
                MakeConstant(Datum::Boolean(state.distinct))});
  };
  // Distinct values all tie, and the least wins.
  if (finish.Calls("$mode"))
    return state.distinct ? add_quantile(0) : add("mode", value->type, {value});
  const ExprPtr& fractions = finish.args[1];
  if (fractions->type == TypeId::kDouble) return add_quantile(fractions->constant.as<double>());

  std::vector<ExprPtr> quantiles;
  for (ListReader each(fractions->constant.as<std::string_view>(), TypeId::kDouble); each.Next();) {
    quantiles.push_back(add_quantile(each.Get<double>()));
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

void SlideAggregatesOfWindows(Plan& plan, PlanColumns& columns) {
  CheckStack();
  if (plan.inputs.empty()) return;
  for (Plan* below = plan.inputs[0].get(); PassesAllColumnsOn(*below);
       below = below->inputs[0].get()) {
    WindowNode* window = below->As<WindowNode>();
    if (window == nullptr) continue;
    ForEachExpr(plan, [&](ExprPtr& expr) {
      expr = Rewrite(expr,
                     [&](const ExprPtr& part) { return AddSlidingCall(*window, *part, columns); });
    });
  }
  for (PlanPtr& input : plan.inputs) SlideAggregatesOfWindows(*input, columns);
}

}  // namespace quern::internal
