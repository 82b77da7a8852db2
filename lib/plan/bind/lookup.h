// DELETE and UPDATE give the write path expressions of one table. This is how those expressions
// see the answers of their subqueries, which are computed beforehand.
#pragma once

#include "function/expr.h"

namespace quern::internal::bind {

// Each of `rows` has the values of `keys`, and then an answer of this `type`. The expression gives
// the answer of the first row that has the keys, or NULL if there is none. NULL equals NULL.
ExprPtr MakeLookup(std::vector<ExprPtr> keys, Type type, std::span<const Batch> rows);

}  // namespace quern::internal::bind
