// Values on their way into a table's columns.
#pragma once

#include "plan/bind/expression.h"

namespace quern::internal::bind {

// Converts `value` for `column`.
ExprPtr Assign(ExprPtr value, const TableColumn& column);
Vector Assign(const Vector& values, const TableColumn& column);
// The same, of an expression that may be DEFAULT.
ExprPtr BindAssignment(Binding& binding, ExpressionBinder& binder, const sql::Expr& value,
                       const TableColumn& column, Clause clause);
ExprPtr DefaultFor(const TableColumn& column, Environment& environment);

// The columns of these names, or all if there are none. Throws if one is named twice.
std::vector<const TableColumn*> ResolveTargets(const Table& table,
                                               std::span<const std::string> names);
// Throws unless there are `values` of them.
void CheckTargetCount(const Table& table, std::span<const TableColumn* const> targets,
                      size_t values);

}  // namespace quern::internal::bind
