#include "plan/split/spread.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

bool HasOnlyDeterministicExprs(Plan& plan) {
  bool all = true;
  const auto check = [&](const ExprPtr& expr) { all = all && expr->deterministic; };
  ForEachExpr(plan, check);
  if (const ScanNode* scan = plan.As<ScanNode>()) {
    std::ranges::for_each(scan->spec.conditions, check);
    std::ranges::for_each(scan->spec.outputs, check);
  }
  return all;
}

bool IgnoresOrderOfRows(const AggregateNode::ComputedState& column) {
  const State& state = column.state;
  return state.name == "count" || state.name == "min" || state.name == "max" ||
         (state.name == "sum" && state.type() != TypeId::kDouble);
}

// Whether all tasks would get the very same rows from it. Ties and rounding go by the order of
// rows.
bool IsSameEverywhere(Plan& plan) {
  CheckStack();
  if (plan.As<LimitNode>() != nullptr || plan.As<WindowNode>() != nullptr) return false;
  const AggregateNode* aggregate = plan.As<AggregateNode>();
  if (aggregate != nullptr && !std::ranges::all_of(aggregate->states, IgnoresOrderOfRows)) {
    return false;
  }
  return HasOnlyDeterministicExprs(plan) &&
         std::ranges::all_of(plan.inputs, [](const PlanPtr& in) { return IsSameEverywhere(*in); });
}

// Empty unless `expr` is just a column of partial states.
std::string_view PartialKindOf(const ExprPtr& expr, const Spread& spread) {
  if (expr == nullptr || !expr->is_column()) return "";
  const auto found = spread.partial_states.find(expr->column);
  return found == spread.partial_states.end() ? "" : std::string_view(found->second);
}

// Whether it has one value for all the rows that stand for one group.
bool IsWholeValue(const ExprPtr& expr, const Spread& spread) {
  if (expr == nullptr || !spread.repeats_groups) return true;
  return expr->deterministic && std::ranges::none_of(ColumnsOf(*expr), [&](ColumnId id) {
           return spread.partial_states.contains(id);
         });
}

bool ToleratesRepeats(const State& state, const Spread& input) {
  if (!input.repeats_groups) return true;
  if (!IsWholeValue(state.filter, input)) return false;
  if (state.merges && PartialKindOf(state.args[0], input) == state.name) return true;
  const auto is_whole = [&](const ExprPtr& arg) { return IsWholeValue(arg, input); };
  return std::ranges::all_of(state.args, is_whole) &&
         (state.kind->ignores_repeats || PartialKindOf(state.weight, input) == "count");
}

std::optional<Spread> SpreadOfGroups(const AggregateNode& node, const Spread& input) {
  for (const Computed& key : node.keys) {
    if (!IsWholeValue(key.expr, input)) return std::nullopt;
  }
  Spread spread = {.repeats_groups = true};
  for (const auto& [id, state] : node.states) {
    if (state.distinct || !ToleratesRepeats(state, input)) return std::nullopt;
    spread.partial_states[id] = state.name;
  }
  return spread;
}

std::optional<Spread> SpreadOfProjection(const ProjectNode& node, const Spread& input) {
  Spread spread = {.repeats_groups = input.repeats_groups};
  for (const auto& [id, expr] : node.columns) {
    if (const std::string_view kind = PartialKindOf(expr, input); !kind.empty()) {
      spread.partial_states[id] = kind;
    } else if (!IsWholeValue(expr, input)) {
      return std::nullopt;
    }
  }
  return spread;
}

// Its inputs must be partial in the same columns.
std::optional<Spread> SpreadOfUnion(const UnionNode& node, Plan& plan) {
  std::optional<Spread> all;
  for (size_t i = 0; i < plan.inputs.size(); ++i) {
    const std::optional<Spread> input = SpreadOf(*plan.inputs[i]);
    if (!input) return std::nullopt;
    Spread own = {.repeats_groups = input->repeats_groups};
    for (size_t c = 0; c < node.ids.size(); ++c) {
      const auto found = input->partial_states.find(node.from[i][c]);
      if (found != input->partial_states.end()) own.partial_states[node.ids[c]] = found->second;
    }
    if (!all) all = own;
    if (all->partial_states != own.partial_states) return std::nullopt;
    all->repeats_groups |= own.repeats_groups;
  }
  return all;
}

bool WorksRowByRow(Plan& plan) {
  if (const JoinNode* join = plan.As<JoinNode>()) {
    return !KeepsUnmatchedRight(join->kind) && IsSameEverywhere(*plan.inputs[1]);
  }
  return plan.As<FilterNode>() != nullptr || plan.As<UnnestNode>() != nullptr ||
         plan.As<ExpandNode>() != nullptr;
}

}  // namespace

std::optional<Spread> SpreadOf(Plan& plan) {
  CheckStack();
  if (plan.As<ScanNode>() != nullptr) return Spread();
  if (const UnionNode* node = plan.As<UnionNode>()) return SpreadOfUnion(*node, plan);
  std::optional<Spread> input = plan.inputs.empty() ? std::nullopt : SpreadOf(*plan.inputs[0]);
  if (!input) return std::nullopt;
  if (const AggregateNode* node = plan.As<AggregateNode>()) return SpreadOfGroups(*node, *input);
  if (const ProjectNode* node = plan.As<ProjectNode>()) return SpreadOfProjection(*node, *input);
  bool spreads = WorksRowByRow(plan);
  ForEachExpr(plan, [&](const ExprPtr& expr) { spreads = spreads && IsWholeValue(expr, *input); });
  return spreads ? input : std::nullopt;
}

std::vector<ScanSpec*> SharedScans(Plan& plan) {
  CheckStack();
  if (ScanNode* scan = plan.As<ScanNode>()) return {&scan->spec};
  if (plan.As<UnionNode>() == nullptr) return SharedScans(*plan.inputs[0]);
  std::vector<ScanSpec*> scans;
  for (const PlanPtr& input : plan.inputs) {
    std::ranges::copy(SharedScans(*input), std::back_inserter(scans));
  }
  return scans;
}

std::vector<ColumnId> ColumnsReadBy(Plan& plan) {
  std::vector<ColumnId> ids;
  ForEachExpr(plan, [&](const ExprPtr& expr) {
    ForEachColumn(*expr, [&](ColumnId id) { ids.push_back(id); });
  });
  if (const UnionNode* node = plan.As<UnionNode>()) {
    for (const auto& from : node->from) ids.insert(ids.end(), from.begin(), from.end());
  }
  return ids;
}

}  // namespace quern::internal
