// Computing expressions over batches. Columns are positions in the batch. Thread-safe.
#pragma once

#include "function/expr.h"

namespace quern::internal {

// The result may be in any form. A branch of CASE, AND, OR or coalesce fails only for a row that
// needs it, and so does a dictionary's entry.
Vector Evaluate(const Expr& expr, const Batch& input, const Context& context);

// The rows for which `condition` is true, in order.
std::vector<uint32_t> SelectRows(const Expr& condition, const Batch& input, const Context& context);

// The rows in which a BOOLEAN vector is true, in order.
std::vector<uint32_t> TrueRows(const Vector& truth);

// Of an expression that has no columns.
Datum EvaluateConstant(const Expr& expr);

}  // namespace quern::internal
