#include "plan/layouts/distinct.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/layouts/conditions.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/projections.h"

namespace quern::internal {
namespace {

constexpr std::string_view kBitmapState = "distinct_bitmap";

// A CASE around the value, on either side, is as good as a FILTER.
bool StoresBitmapOf(const Table& table, const ExprPtr& value) {
  if (!IsInteger(value->type)) return false;
  const auto bare = [](const ExprPtr& arg) {
    return arg->is_call() ? MoveCaseToFilter(MakeState(kBitmapState, {arg})).args[0] : arg;
  };
  return std::ranges::any_of(table.rollups, [&](const Rollup& rollup) {
    return std::ranges::any_of(rollup.states, [&](const Rollup::StoredState& stored) {
      return IsBitmap(stored.state) && Equivalent(bare(stored.state.args[0]), bare(value));
    });
  });
}

bool StoresBitmapOf(Plan& plan, ExprPtr value) {
  CheckStack();
  if (const TableNode* node = plan.As<TableNode>()) {
    if (node->rollup != nullptr || !ColumnSet(plan).Covers(*value)) return false;
    return StoresBitmapOf(*node->table, InStoredIds(*node, value));
  }
  if (const UnionNode* all = plan.As<UnionNode>()) {
    if (!ColumnSet(plan).Covers(*value)) return false;
    for (size_t i = 0; i < plan.inputs.size(); ++i) {
      const ExprPtr of_input = RenumberColumns(value, [&](ColumnId id) {
        return all->from[i][std::ranges::find(all->ids, id) - all->ids.begin()];
      });
      if (StoresBitmapOf(*plan.inputs[i], of_input)) return true;
    }
    return false;
  }
  if (const ProjectNode* project = plan.As<ProjectNode>()) {
    if (!CanSubstitute(*value, project->columns)) return false;
    value = Substitute(value, project->columns);
  } else if (plan.As<JoinNode>() == nullptr && plan.As<FilterNode>() == nullptr &&
             plan.As<UnnestNode>() == nullptr) {
    return false;
  }
  return std::ranges::any_of(plan.inputs,
                             [&](const PlanPtr& input) { return StoresBitmapOf(*input, value); });
}

// A key is computed for every row, unlike an argument.
ExprPtr GuardedByFilter(const ExprPtr& arg, const State& state) {
  if (state.filter == nullptr || !arg->can_fail) return arg;
  return MakeCall("case", {state.filter, arg, MakeConstant(Datum::Null(arg->type))});
}

bool CountsDistinct(const State& state) { return state.distinct && state.name == "count"; }

}  // namespace

bool HasStoredBitmaps(const State& state, Plan& plan) {
  return CountsDistinct(state) && StoresBitmapOf(plan, MoveCaseToFilter(state).args[0]);
}

bool IsBitmap(const State& state) { return state.name == kBitmapState; }

State AsBitmap(const State& count) {
  State bitmap = MakeState(kBitmapState, count.args);
  bitmap.filter = count.filter;
  return bitmap;
}

ProjectNode CountByBitmaps(AggregateNode& aggregate, PlanColumns& columns,
                           absl::FunctionRef<bool(size_t state)> has_bitmap) {
  ProjectNode counts;
  for (const Computed& key : aggregate.keys) {
    counts.columns.push_back({key.id, columns.Reference(key.id)});
  }
  for (size_t i = 0; i < aggregate.states.size(); ++i) {
    auto& [id, state] = aggregate.states[i];
    counts.columns.push_back({id, columns.Reference(id)});
    if (!has_bitmap(i)) continue;
    state = AsBitmap(state);
    id = columns.Add(state.name, state.type());
    counts.columns.back().expr = MakeCall("bitmap_count", {columns.Reference(id)});
  }
  return counts;
}

bool IsAllDistinct(const AggregateNode& aggregate) {
  return !aggregate.states.empty() &&
         std::ranges::all_of(aggregate.states, [&](const AggregateNode::ComputedState& each) {
           const State& state = each.state;
           return state.distinct && state.filter == nullptr && state.args.size() == 1 &&
                  SameExpr(state.args[0], aggregate.states[0].state.args[0]);
         });
}

void SplitOffDistinct(Plan& plan, PlanColumns& columns) {
  AggregateNode& outer = *plan.As<AggregateNode>();
  const bool leaves_no_repeats = IsAllDistinct(outer);
  AggregateNode inner;
  const auto inner_key = [&](const ExprPtr& expr, std::string name) {
    for (const Computed& key : inner.keys) {
      if (SameExpr(key.expr, expr)) return columns.Reference(key.id);
    }
    if (expr->is_column()) name = columns[expr->column].name;
    inner.keys.push_back({columns.Add(std::move(name), expr->type), expr});
    return columns.Reference(inner.keys.back().id);
  };

  for (Computed& key : outer.keys) key.expr = inner_key(key.expr, columns[key.id].name);
  for (auto& [id, state] : outer.states) {
    if (!state.distinct) {
      const ColumnId partial = columns.Add(columns[id].name, state.type());
      State merged = MergeOf(state, columns.Reference(partial));
      inner.states.push_back({partial, std::exchange(state, std::move(merged))});
      continue;
    }
    for (ExprPtr& arg : state.args) arg = inner_key(GuardedByFilter(arg, state), "value");
    if (state.filter != nullptr) state.filter = inner_key(state.filter, "filter");
    state.distinct = !leaves_no_repeats;
  }
  plan.inputs[0] = MakePlan(std::move(inner), std::move(plan.inputs[0]));
}

PlanPtr GroupsWithDistinct(AggregateNode aggregate, std::vector<LayoutPart> parts,
                           ScanPlanner& planner, PlanColumns& columns) {
  for (LayoutPart& part : parts) {
    for (const State& state : part.scan.states) {
      if (!state.distinct) continue;
      for (const ExprPtr& arg : state.args) part.scan.keys.push_back(GuardedByFilter(arg, state));
      part.scan.keys.push_back(state.filter ? state.filter : MakeConstant(Datum::Boolean(true)));
    }
    std::erase_if(part.scan.states, std::mem_fn(&State::distinct));
  }
  std::vector<ColumnId> ids;  // Of those keys, and then of the states that are left.
  const auto next_column = [&](std::string name, Type type) {
    return columns.Reference(ids.emplace_back(columns.Add(std::move(name), type)));
  };
  for (auto& [id, key] : aggregate.keys) key = next_column(columns[id].name, key->type);
  for (auto& [id, state] : aggregate.states) {
    if (!state.distinct) continue;
    for (ExprPtr& arg : state.args) arg = next_column("value", arg->type);
    state.filter = next_column("filter", TypeId::kBoolean);
  }
  for (auto& [id, state] : aggregate.states) {
    if (!state.distinct) state = MergeOf(state, next_column(columns[id].name, state.type()));
  }
  return MakePlan(std::move(aggregate), planner.Groups(std::move(parts), ids));
}

std::optional<AggregateRequest> WithBitmaps(const AggregateRequest& request) {
  std::optional<AggregateRequest> changed;
  for (size_t i = 0; i < request.scan.states.size(); ++i) {
    const State& state = request.scan.states[i];
    if (!CountsDistinct(state) || !StoresBitmapOf(request.table, state.args[0])) continue;
    if (!changed) changed.emplace(request);
    changed->scan.states[i] = AsBitmap(state);
  }
  return changed;
}

}  // namespace quern::internal
