#include "plan/optimize/joined_tables.h"

#include <algorithm>

#include "base/error.h"
#include "base/stack.h"
#include "function/evaluate.h"
#include "plan/layouts/reach_tables.h"
#include "plan/optimize/projections.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

class JoinedTableFinder {
 public:
  JoinedTableFinder(Plan& node, size_t input) : above_{&node} {
    Visit(node.inputs[input], /*is_padded=*/false);
  }

  std::vector<JoinedTable> Take() { return std::move(found_); }

 private:
  void Visit(PlanPtr& plan, bool is_padded) {
    CheckStack();
    const TableNode* table = plan->As<TableNode>();
    if (table != nullptr ? table->rollup == nullptr
                         : plan->As<UnionNode>() != nullptr && ReadsTableWithRollups(*plan)) {
      return found_.push_back({{above_.begin() + 1, above_.end()}, &plan, is_padded});
    }
    if (!IsDeterministicNode(*plan)) return;
    if (const ProjectNode* project = plan->As<ProjectNode>()) {
      if (!ReadsTableWithRollups(*plan) || !TryToLift(project->columns, is_padded)) return;
      plan = std::move(plan->inputs[0]);
      return Visit(plan, is_padded);
    }
    const JoinNode* join = plan->As<JoinNode>();
    if (join == nullptr && plan->As<FilterNode>() == nullptr && plan->As<UnnestNode>() == nullptr)
      return;
    above_.push_back(plan.get());
    Visit(plan->inputs[0], is_padded || (join != nullptr && KeepsUnmatchedRight(join->kind)));
    if (join != nullptr && GivesRightColumns(join->kind) && join->kind != JoinKind::kSingle) {
      Visit(plan->inputs[1], is_padded || KeepsUnmatchedLeft(join->kind));
    }
    above_.pop_back();
  }

  bool TryToLift(std::span<const Computed> columns, bool is_padded) {
    bool can = !is_padded || std::ranges::all_of(columns, IsNullForNulls, &Computed::expr);
    for (Plan* user : above_) {
      ForEachExpr(*user, [&](const ExprPtr& expr) { can = can && CanSubstitute(*expr, columns); });
    }
    if (!can) return false;
    for (Plan* user : above_) {
      ForEachExpr(*user, [&](ExprPtr& expr) { expr = Substitute(expr, columns); });
    }
    return true;
  }

  std::vector<Plan*> above_;
  std::vector<JoinedTable> found_;
};

}  // namespace

std::vector<JoinedTable> FindJoinedTables(Plan& node, size_t input) {
  return JoinedTableFinder(node, input).Take();
}

bool IsNullForNulls(const ExprPtr& expr) {
  if (expr->is_column()) return true;
  const auto as_null = [](const ExprPtr& part) {
    return part->is_column() ? MakeConstant(Datum::Null(part->type)) : nullptr;
  };
  try {
    return EvaluateConstant(*Rewrite(expr, as_null)).is_null();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return false;
  }
}

}  // namespace quern::internal
