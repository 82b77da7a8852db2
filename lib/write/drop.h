// The steps that drop a table or a rollup. A transaction may have copied the rows elsewhere before
// it drops them, so what other commits have written since it began must not vanish with them.
#pragma once

#include "write/steps.h"

namespace quern::internal {

// Throws kConflict if the table has been written to since `basis`.
Step DropUnchangedTableStep(std::shared_ptr<const Table> basis);

// DROP ROLLUP ... FORCE. Throws kConflict if the rollup has been written to since `basis`, in time
// for which no other layout carries its rows on. Rollups with ids from `first_new_id` on were made
// by the same transaction.
Step DropUnchangedRollupStep(std::shared_ptr<const Table> basis, uint64_t rollup_id,
                             uint64_t first_new_id);

}  // namespace quern::internal
