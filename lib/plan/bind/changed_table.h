// The table that DELETE, UPDATE or MERGE changes.
#pragma once

#include "plan/bind/expression.h"

namespace quern::internal::bind {

class ChangedTable {
 public:
  ChangedTable(Binding& binding, const Table& table, std::string_view alias);

  std::span<const NamedColumn> columns() const { return rows_.columns; }
  // A scan of the table. Each call gives the same column ids, so expressions can be shared between
  // the queries.
  Relation Scan() const;
  // The columns of this table that `expr` needs, with its subqueries.
  std::vector<ColumnId> ColumnsFor(const ExprPtr& expr, DeferredColumns& deferred) const;

  // Rewrites `expr` in terms of stored column ids, as the write path needs it.
  ExprPtr Stored(const ExprPtr& expr) const;
  // Runs the subqueries of `expr`, for the rows that meet `where`, and puts their answers in.
  ExprPtr Answer(const ExprPtr& expr, DeferredColumns& deferred,
                 const std::vector<ExprPtr>& where) const;

 private:
  ExprPtr AnswerSubquery(const ExprPtr& subquery, DeferredColumns& deferred,
                         const std::vector<ExprPtr>& where) const;

  Binding& binding_;
  const Table& table_;
  Relation rows_;
  ColumnSet ids_;
};

}  // namespace quern::internal::bind
