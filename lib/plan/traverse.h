// What any node of a plan gives and computes, whatever its kind.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// The columns that `plan` gives, in order.
std::vector<ColumnId> OutputsOf(const Plan& plan);

bool HasJoins(const Plan& plan);

// A copy with the same column ids, so it cannot be in one query with the original.
PlanPtr ClonePlan(const Plan& plan);

// Whether all expressions of this node (not of its inputs) are deterministic.
bool IsDeterministicNode(Plan& plan);

// Calls `visit` with each expression of this node (not of its inputs), which it may replace. None
// is null. A ScanNode has none, since its expressions count stored columns.
void ForEachExpr(Plan& plan, absl::FunctionRef<void(ExprPtr&)> visit);

// Calls `visit` with each column reference in `expr`, repeats included.
void ForEachColumn(const Expr& expr, absl::FunctionRef<void(ColumnId)> visit);

// Whether any part is a host's function, or is made to look like one, as placeholders are.
bool CallsHost(const Expr& expr);

// Puts the expressions of `columns` in place of references to them.
ExprPtr Substitute(const ExprPtr& expr, std::span<const Computed> columns);

}  // namespace quern::internal
