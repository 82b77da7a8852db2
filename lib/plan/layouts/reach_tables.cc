#include "plan/layouts/reach_tables.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/layouts/distinct.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/projections.h"
#include "plan/optimize/push_down.h"

namespace quern::internal {
namespace {

bool IsPlainTableWithRollups(Plan& plan) {
  const TableNode* node = plan.As<TableNode>();
  return node != nullptr && node->rollup == nullptr && node->unnest.empty() &&
         !node->table->rollups.empty();
}

// Swaps each unnest with a projection between it and its table. Returns whether there was one.
bool LiftProjectionsOverUnnests(Plan& plan, const PlanColumns& columns) {
  CheckStack();
  bool changed = false;
  for (PlanPtr& input : plan.inputs) changed |= LiftProjectionsOverUnnests(*input, columns);
  UnnestNode* unnest = plan.As<UnnestNode>();
  if (unnest == nullptr) return changed;
  Plan& below = *plan.inputs[0];
  ProjectNode* project = below.As<ProjectNode>();
  const auto can_move = [&](const Computed& list) {
    return CanSubstitute(*list.expr, project->columns);
  };
  if (project == nullptr || !IsPlainTableWithRollups(*below.inputs[0]) ||
      !IsDeterministicNode(below) || !std::ranges::all_of(unnest->lists, can_move)) {
    return changed;
  }
  for (Computed& list : unnest->lists) list.expr = Substitute(list.expr, project->columns);
  for (const Computed& list : unnest->lists)
    project->columns.push_back({list.id, columns.Reference(list.id)});
  std::swap(plan.node, below.node);
  return true;
}

// Makes an unnest that stands on a table, and the conditions on its elements, part of the table's
// node.
void FoldUnnest(PlanPtr& plan) {
  FilterNode* filter = plan->As<FilterNode>();
  PlanPtr& rows = filter != nullptr ? plan->inputs[0] : plan;
  const UnnestNode* unnest = rows->As<UnnestNode>();
  if (unnest == nullptr || !IsPlainTableWithRollups(*rows->inputs[0]) ||
      !IsDeterministicNode(*rows)) {
    return;
  }
  const ColumnSet of_events(*rows->inputs[0]);
  TableNode& node = *rows->inputs[0]->As<TableNode>();
  for (const auto& [id, list] : unnest->lists) {
    const auto element = static_cast<ColumnId>(kFirstElementColumn + node.unnest.size());
    node.unnest.push_back({element, list});
    node.columns.push_back({id, element});
  }
  rows = std::move(rows->inputs[0]);
  // A condition on events alone is still here because it may fail for those that have no elements.
  const auto is_on_elements = [&](const ExprPtr& condition) {
    return condition->deterministic && !of_events.Covers(*condition);
  };
  if (filter == nullptr || !std::ranges::all_of(filter->conditions, is_on_elements)) return;
  std::ranges::move(filter->conditions, std::back_inserter(node.conditions));
  plan = std::move(plan->inputs[0]);
}

// Has each input of the union below `plan` compute the states, and `plan` merge them.
void AggregateInputsOfUnion(Plan& plan, PlanColumns& columns) {
  AggregateNode& aggregate = *plan.As<AggregateNode>();
  Plan& below = *plan.inputs[0];
  UnionNode& all = *below.As<UnionNode>();
  const auto copy_of = [&](ColumnId id) { return columns.Add(columns[id].name, columns[id].type); };
  for (size_t i = 0; i < below.inputs.size(); ++i) {
    const std::vector<Computed> renamed = UnionColumnsFrom(all, i, columns);
    PlanPtr partial = MakePlan(aggregate, std::move(below.inputs[i]));
    ForEachExpr(*partial, [&](ExprPtr& expr) { expr = Substitute(expr, renamed); });
    for (Computed& key : partial->As<AggregateNode>()->keys) key.id = copy_of(key.id);
    for (auto& column : partial->As<AggregateNode>()->states) column.id = copy_of(column.id);
    all.from[i] = OutputsOf(*partial);
    InlineProjections(partial);
    below.inputs[i] = std::move(partial);
  }
  all.ids.clear();
  const auto merged = [&](ColumnId id) {
    return columns.Reference(all.ids.emplace_back(copy_of(id)));
  };
  for (Computed& key : aggregate.keys) key.expr = merged(key.id);
  for (auto& [id, state] : aggregate.states) state = MergeOf(state, merged(id));
}

void SplitAggregateOverUnion(PlanPtr& plan, PlanColumns& columns) {
  AggregateNode& aggregate = *plan->As<AggregateNode>();
  const auto can_split = [](const AggregateNode::ComputedState& column) {
    const State& state = column.state;
    return !state.merges && state.weight == nullptr && (state.distinct || state.kind->fits_rollups);
  };
  if (!IsDeterministicNode(*plan) || !std::ranges::all_of(aggregate.states, can_split)) return;
  Plan* split = plan.get();
  const auto has_bitmap = [&](size_t i) {
    return HasStoredBitmaps(aggregate.states[i].state, *split->inputs[0]);
  };
  plan = MakePlan(CountByBitmaps(aggregate, columns, has_bitmap), std::move(plan));
  const auto is_distinct = [](const auto& column) { return column.state.distinct; };
  if (std::ranges::any_of(aggregate.states, is_distinct)) {
    SplitOffDistinct(*split, columns);
    split = split->inputs[0].get();
  }
  AggregateInputsOfUnion(*split, columns);
}

void RewriteForRollups(PlanPtr& plan, PlanColumns& columns) {
  CheckStack();
  Plan* visited = plan.get();
  if (plan->As<AggregateNode>() != nullptr) {
    if (plan->inputs[0]->As<UnionNode>() != nullptr && ReadsTableWithRollups(*plan)) {
      SplitAggregateOverUnion(plan, columns);
    }
  } else {
    FoldUnnest(plan);
    visited = plan.get();
  }
  for (PlanPtr& input : visited->inputs) RewriteForRollups(input, columns);
}

}  // namespace

void BringAggregatesToTables(PlanPtr& plan, PlanColumns& columns) {
  if (LiftProjectionsOverUnnests(*plan, columns)) {
    PushDownConditions(plan, columns);
    InlineProjections(plan);
  }
  RewriteForRollups(plan, columns);
}

bool ReadsTableWithRollups(const Plan& plan) {
  CheckStack();
  if (const auto* node = std::get_if<TableNode>(&plan.node)) return !node->table->rollups.empty();
  return std::ranges::any_of(plan.inputs,
                             [](const PlanPtr& input) { return ReadsTableWithRollups(*input); });
}

}  // namespace quern::internal
