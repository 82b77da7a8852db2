// Some of a query's columns.
#pragma once

#include <algorithm>

#include "base/stack.h"
#include "plan/traverse.h"

namespace quern::internal {

class ColumnSet {
 public:
  explicit ColumnSet(std::vector<ColumnId> ids) : ids_(std::move(ids)) { std::ranges::sort(ids_); }
  explicit ColumnSet(const Plan& plan) : ColumnSet(OutputsOf(plan)) {}
  explicit ColumnSet(std::span<const Computed> columns) {
    for (const Computed& column : columns) ids_.push_back(column.id);
    std::ranges::sort(ids_);
  }

  bool Has(ColumnId id) const { return std::ranges::binary_search(ids_, id); }
  // Whether it has every column of `expr`.
  bool Covers(const Expr& expr) const {
    CheckStack();
    if (expr.is_column()) return Has(expr.column);
    return std::ranges::all_of(expr.args, [&](const ExprPtr& arg) { return Covers(*arg); });
  }

 private:
  std::vector<ColumnId> ids_;
};

}  // namespace quern::internal
