// What becomes of a rollup when a column of its table is widened.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

// Whether `to` holds every value of `from`.
bool IsWidening(Type from, Type to);

struct RetypedRollup {
  Rollup rollup;
  // Empty if its segments can stay. But expressions that were the same for the old type, and so
  // shared a column, may now differ. Then these give the new columns from a stored row.
  std::vector<ExprPtr> from_stored_row;
};

// `table` has the column's new type, and `from` is its old one. Nothing if the rollup's rows may
// not be what its definition now gives for the same events.
std::optional<RetypedRollup> RetypeRollup(const Rollup& rollup, const Table& table, ColumnId column,
                                          Type from);

}  // namespace quern::internal
