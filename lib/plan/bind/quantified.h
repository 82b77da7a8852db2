// Comparisons with many candidates, in forms that do not try each pair of rows.
#pragma once

#include "plan/bind/deferred_columns.h"
#include "plan/bind/scope.h"

namespace quern::internal::bind {

// `x < ANY (query)` depends only on the query's greatest value, and on whether it has a NULL. This
// turns such a subquery into an aggregate that finds those, unless a join does better. `compared`
// are the values before the operator, and `scope` is what lies around the query.
void ReduceToExtremes(Binding& binding, DeferredSubquery& subquery, std::string_view comparison,
                      std::span<const ExprPtr> compared, const Scope& scope);

// For `x <> ANY (query)` that has not been reduced. A join finds its matches at once only as `<`
// and
// `>`, so this makes it the first of those, and returns a copy for the second. Nothing for any
// other.
std::optional<DeferredSubquery> SplitInequality(Binding& binding, DeferredSubquery& subquery);

// `row IN (candidates)`. Many constant rows are looked up in a set.
ExprPtr RowInList(std::span<const ExprPtr> row, std::span<const std::vector<ExprPtr>> candidates);

}  // namespace quern::internal::bind
