#include "plan/optimize/projections.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

bool CanSubstituteAll(Plan& plan, std::span<const Computed> columns) {
  bool can = true;
  ForEachExpr(plan, [&](const ExprPtr& expr) { can = can && CanSubstitute(*expr, columns); });
  return can;
}

// Whether substituting would compute some call twice.
bool RepeatsWork(Plan& plan, std::span<const Computed> columns) {
  std::vector<ColumnId> used;
  ForEachExpr(plan, [&](const ExprPtr& expr) {
    ForEachColumn(*expr, [&](ColumnId id) { used.push_back(id); });
  });
  return std::ranges::any_of(columns, [&](const Computed& column) {
    return column.expr->is_call() && std::ranges::count(used, column.id) > 1;
  });
}

void AbsorbProjections(Plan& plan) {
  while (const ProjectNode* below = plan.inputs[0]->As<ProjectNode>()) {
    // Repeated work is the price of an aggregate's reaching its table, and with it the rollups.
    if (plan.As<ProjectNode>() != nullptr && RepeatsWork(plan, below->columns)) return;
    if (!CanSubstituteAll(plan, below->columns)) return;
    ForEachExpr(plan, [&](ExprPtr& expr) { expr = Substitute(expr, below->columns); });
    plan.inputs[0] = std::move(plan.inputs[0]->inputs[0]);
  }
}

bool OnlyPassesOn(const ProjectNode& node) {
  return std::ranges::all_of(node.columns, [](const Computed& column) {
    return column.expr->is_column() && column.expr->column == column.id;
  });
}

}  // namespace

bool CanSubstitute(const Expr& expr, std::span<const Computed> columns) {
  constexpr uint64_t kMostNodesAdded = 2000;
  bool can = true;
  uint64_t added = 0;
  ForEachColumn(expr, [&](ColumnId id) {
    const auto column = std::ranges::find(columns, id, &Computed::id);
    if (column == columns.end() || !column->expr->is_call()) return;
    added += column->expr->nodes;
    can =
        can && column->expr->deterministic && expr.depth + column->expr->depth <= kMaxExprDepth / 2;
  });
  return can && (expr.is_column() || added <= kMostNodesAdded);
}

std::vector<Computed> UnionColumnsFrom(const UnionNode& node, size_t input,
                                       const PlanColumns& columns) {
  std::vector<Computed> renamed;
  renamed.reserve(node.ids.size());
  for (size_t c = 0; c < node.ids.size(); ++c) {
    renamed.push_back({node.ids[c], columns.Reference(node.from[input][c])});
  }
  return renamed;
}

void InlineProjections(PlanPtr& plan) {
  CheckStack();
  for (PlanPtr& input : plan->inputs) InlineProjections(input);
  if (plan->As<AggregateNode>() != nullptr) return AbsorbProjections(*plan);
  if (const ProjectNode* project = plan->As<ProjectNode>()) {
    if (!OnlyPassesOn(*project)) return AbsorbProjections(*plan);
    plan = std::move(plan->inputs[0]);
  } else if (plan->As<LimitNode>() != nullptr) {
    for (Plan* limit = plan.get(); limit->inputs[0]->As<ProjectNode>() != nullptr;) {
      std::swap(limit->node, limit->inputs[0]->node);
      limit = limit->inputs[0].get();
    }
  }
}

void FoldProjectionsIntoScans(PlanPtr& plan) {
  CheckStack();
  for (PlanPtr& input : plan->inputs) FoldProjectionsIntoScans(input);
  const ProjectNode* project = plan->As<ProjectNode>();
  ScanNode* scan = project != nullptr ? plan->inputs[0]->As<ScanNode>() : nullptr;
  if (scan == nullptr) return;
  std::vector<Computed> scanned;
  for (size_t i = 0; i < scan->ids.size(); ++i) {
    scanned.push_back({scan->ids[i], scan->spec.outputs[i]});
  }
  const auto can_fold = [&](const Computed& column) {
    return column.expr->deterministic && CanSubstitute(*column.expr, scanned);
  };
  if (!std::ranges::all_of(project->columns, can_fold)) return;
  scan->ids.clear();
  scan->spec.outputs.clear();
  for (const Computed& column : project->columns) {
    scan->ids.push_back(column.id);
    scan->spec.outputs.push_back(Substitute(column.expr, scanned));
  }
  plan = std::move(plan->inputs[0]);
}

}  // namespace quern::internal
