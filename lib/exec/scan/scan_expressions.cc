#include "exec/scan/scan_expressions.h"

#include <algorithm>

#include "base/error.h"
#include "base/stack.h"
#include "exec/scan.h"
#include "function/evaluate.h"

namespace quern::internal {

ScanExpressions::ScanExpressions(std::span<const ExprPtr> exprs, size_t key_count,
                                 std::span<const StoredColumn> columns) {
  exprs_.reserve(exprs.size());
  terms_.reserve(exprs.size());
  for (const ExprPtr& expr : exprs) {
    exprs_.push_back(Cut(expr, /*may_be_skipped=*/false, columns));
    if (exprs_.size() <= key_count && exprs_.back()->is_column()) {
      terms_[exprs_.back()->column].is_key = true;
    }
  }
}

// A term is computed for every row, so what can fail is not taken out of a branch.
ExprPtr ScanExpressions::Cut(const ExprPtr& expr, bool may_be_skipped,
                             std::span<const StoredColumn> columns) {
  CheckStack();
  if (expr->is_column()) return AddTerm(expr, expr->column, columns);
  if (expr->is_constant()) return expr;
  if (expr->deterministic && !(may_be_skipped && expr->can_fail)) {
    const std::vector<ColumnId> read = ColumnsOf(*expr);
    if (read.size() == 1) return AddTerm(expr, read[0], columns);
  }
  const bool args_may_be_skipped = may_be_skipped || expr->function->kernel == nullptr;
  bool at_root = true;
  return Rewrite(expr, [&](const ExprPtr& node) {
    return std::exchange(at_root, false) ? nullptr : Cut(node, args_may_be_skipped, columns);
  });
}

ExprPtr ScanExpressions::AddTerm(const ExprPtr& expr, ColumnId id,
                                 std::span<const StoredColumn> columns) {
  ExprPtr of_first = RenumberColumns(expr, [](ColumnId) { return ColumnId{0}; });
  const auto found = std::find_if(terms_.begin(), terms_.end(), [&](const Term& term) {
    return term.column.id == id && SameExpr(term.expr, of_first);
  });
  const auto position = static_cast<ColumnId>(found - terms_.begin());
  if (found == terms_.end()) terms_.push_back({FindStored(columns, id), std::move(of_first)});
  return MakeColumn(position, expr->type);
}

Batch ScanExpressions::Compute(const Batch& terms, const Context& context) const {
  Batch results = {.rows = terms.rows};
  results.columns.reserve(exprs_.size());
  for (const ExprPtr& expr : exprs_) results.columns.push_back(Evaluate(*expr, terms, context));
  return results;
}

StoredColumn FindStored(std::span<const StoredColumn> columns, ColumnId id) {
  if (id == kRowIdColumn) return {id, TypeId::kBigInt};
  const auto found = std::find_if(columns.begin(), columns.end(),
                                  [id](const StoredColumn& column) { return column.id == id; });
  QUERN_CHECK(found != columns.end());
  return *found;
}

}  // namespace quern::internal
