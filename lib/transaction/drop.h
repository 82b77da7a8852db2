// The steps that drop a table or a rollup. A transaction may have copied the rows elsewhere before
// it drops them, so what other commits have written since it began must not vanish with them.
#pragma once

#include "transaction/steps.h"

namespace quern::internal {

// Throws kConflict if the table has been written to since `basis`.
Step DropUnchangedTableStep(std::shared_ptr<const Table> basis);

// DROP ROLLUP ... FORCE. Throws kConflict if the rollup has been written to since `basis`, in time
// for which no other layout carries its rows on. `created` has the ids of the rollups that the same
// transaction has made.
Step DropUnchangedRollupStep(std::shared_ptr<const Table> basis, uint64_t rollup_id,
                             std::vector<uint64_t> created);

// For a transaction that has dropped a rollup, and is about to remove the events before `bound`,
// which were to carry that rollup's rows on. Throws kConflict if those events have been written to
// since `basis`, in time that none of the `created` rollups takes over.
Step RequireUnchangedEventsStep(std::shared_ptr<const Table> basis, int64_t bound,
                                std::vector<uint64_t> created);

}  // namespace quern::internal
