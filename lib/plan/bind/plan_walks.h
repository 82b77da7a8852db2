// Looking at, and copying, whole plans.
#pragma once

#include "plan/bind/binding.h"

namespace quern::internal::bind {

// A set of columns.
class ColumnSet {
 public:
  ColumnSet() = default;
  explicit ColumnSet(std::vector<ColumnId> ids);

  const std::vector<ColumnId>& ids() const { return ids_; }
  bool empty() const { return ids_.empty(); }
  bool Has(ColumnId id) const;
  bool UsedBy(const Expr& expr) const;
  // Whether `expr` uses no others.
  bool Covers(const Expr& expr) const;

 private:
  std::vector<ColumnId> ids_;  // Sorted.
};

// Of this node and all under it.
void ForEachExprBelow(Plan& plan, absl::FunctionRef<void(ExprPtr&)> visit);
int HeightOf(const Plan& plan);
bool IsRepeatable(Plan& plan);
// Those of `candidates` that `plan` refers to.
ColumnSet UsedColumns(Plan& plan, const ColumnSet& candidates);

// The same rows, in new columns. Each of `ids` becomes its counterpart.
PlanPtr CopyPlan(Binding& binding, const Plan& plan, std::span<ColumnId> ids);

}  // namespace quern::internal::bind
