// Expressions of stored columns, cut into what can be computed on one column's codes and the rest.
#pragma once

#include "segment/segment_info.h"

namespace quern::internal {

// An expression of one stored column.
struct Term {
  StoredColumn column;
  ExprPtr expr;         // The column is at position 0.
  bool is_key = false;  // It is grouped by, so it is best given as codes.
};

class ScanExpressions {
 public:
  // `exprs` refer to `columns` by id. The first `key_count` are grouped by.
  ScanExpressions(std::span<const ExprPtr> exprs, size_t key_count,
                  std::span<const StoredColumn> columns);

  const std::vector<Term>& terms() const { return terms_; }

  // The expressions, from a batch of the terms.
  Batch Compute(const Batch& terms, const Context& context) const;

 private:
  ExprPtr Cut(const ExprPtr& expr, bool may_be_skipped, std::span<const StoredColumn> columns);
  ExprPtr AddTerm(const ExprPtr& expr, ColumnId id, std::span<const StoredColumn> columns);

  std::vector<Term> terms_;
  std::vector<ExprPtr> exprs_;  // Of the terms, by position.
};

// The one of `columns` that has this id, or kRowIdColumn.
StoredColumn FindStored(std::span<const StoredColumn> columns, ColumnId id);

}  // namespace quern::internal
