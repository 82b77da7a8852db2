// Operators that give several rows for each one. Columns are positions in the input.
#pragma once

#include "column/source.h"
#include "function/expr.h"

namespace quern::internal {

// Repeats each row for the elements of its longest list, and adds a column for each list, which is
// NULL past that list's end.
SourcePtr MakeUnnest(SourcePtr input, std::vector<ExprPtr> lists);
// One step of that: the next batch, for the rows from `row` on, which it moves past them. `lists`
// has the values of the lists. Nothing once the input is used up.
std::optional<Batch> UnnestFrom(const Batch& input, const Batch& lists, size_t& row);

// Repeats each row for each of `sets`, and adds the keys (NULL where the set lacks them) and the
// set's position.
SourcePtr MakeExpand(SourcePtr input, std::vector<ExprPtr> keys,
                     std::vector<std::vector<bool>> sets);

}  // namespace quern::internal
