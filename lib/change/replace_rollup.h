// CREATE OR REPLACE ROLLUP. The new definition is added like any rollup. The old one stays among
// the table's rollups, as Rollup::replaced, for the time in which it answers what nothing else
// does.
#pragma once

#include "change/operations.h"

namespace quern::internal {

// `rollup` has its id, and the name of the one that it replaces. To be wrapped in a
// DefinitionOperation.
Operation ReplaceRollupOperation(Storage& storage, uint64_t old_id, Rollup rollup);

// Lets a load go on although rollups were replaced after it began. `loaded` is the table as the
// load knew it, with only the load's segments. Returns what to add to `table` in their place: the
// new definitions are filled from them, and the old ones lose the rows of time that they gave up.
// Nothing if a rollup is new altogether, or if the load lacks what a new definition needs.
std::optional<std::vector<LayoutEdit>> FitLoadToReplacements(Table loaded, const Table& table,
                                                             SegmentTarget target,
                                                             const Context& context);

// For a column that is about to be dropped, or to change its type: removes the replaced definitions
// that retention has emptied, so that they are not in the way.
void DropExpiredDefinitions(Table& table);

// For a column that is about to be dropped. No query can name it any more, so replaced definitions
// lose the keys and states that read it. One whose WHERE or lists read it is left as it is.
void ForgetColumnInReplaced(Table& table, ColumnId column);

}  // namespace quern::internal
