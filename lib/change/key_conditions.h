// Turns a set of keys, of any size, into conditions that a DELETE can take.
//
// The write path deletes by condition, not by row number: a condition also tells which rows of a
// rollup must go, and still holds after compaction has moved the rows.
#pragma once

#include "exec/batch_spool.h"
#include "function/expr.h"

namespace quern::internal {

// The condition that `keys`, of which there is at least one, are among `values`. Those have a
// column for each key, and at least one row.
ExprPtr IsAmongKeys(std::span<const ExprPtr> keys, std::span<const Batch> values,
                    const Context& context);

// The same for any number of values. Calls `use` with
// conditions of which some is true for exactly those rows whose keys are among `values`.
//
// There is one condition if the values fit in `most_bytes`. Otherwise they are sorted and cut into
// ranges of about that size, which are kept on disk. A condition loads its range whenever it is
// evaluated, so a transaction can keep all of the conditions at little cost.
void ForEachKeyCondition(std::span<const ExprPtr> keys, BatchSpool& values, size_t most_bytes,
                         const Context& context, absl::FunctionRef<void(const ExprPtr&)> use);

}  // namespace quern::internal
