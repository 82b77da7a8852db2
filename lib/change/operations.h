// What statements do to a table. A transaction runs each operation on its own copy of the table,
// and commits the net edit. If that turns out stale, it runs them all again on a newer version,
// outside the log's lock.
#pragma once

#include <absl/functional/any_invocable.h>

#include "change/commit.h"
#include "change/removal.h"
#include "ingest/pending_rows.h"

namespace quern::internal {

// Changes the table, and notes what it has relied on. It throws if it cannot be done, or would now
// do something else than the first time. It should not hold the table, which would keep dead
// segments.
using Operation = absl::AnyInvocable<void(Table&, Preconditions&, const Context&)>;

// Makes `change` a change of the table's definition, which conflicts with any other.
Operation DefinitionOperation(Operation change);

// The table's definition and coverage, with no rows but those of the load.
Table WithOnlyLoad(Table table, const TableEdit& load);
// Adds segments that were written for `basis`, and whose events are all within `times`. With a
// `target` to write to, it can follow a rollup that is replaced meanwhile.
Operation LoadOperation(const Table& basis, TableEdit edit, const TimeSpans& times,
                        std::optional<SegmentTarget> target = std::nullopt);
// Finishes the rows if they are a load.
Operation AppendOperation(PendingRows& rows, SegmentTarget target, const Context& context);
// `planned` is the removal of `where` from `basis`, on which the operation first runs.
Operation DeleteOperation(SegmentTarget target, const Table& basis, ExprPtr where, Removal planned);

// Adds a rollup that has its id, and fills it from the other layouts. This and the next two are to
// be wrapped in a DefinitionOperation.
Operation AddRollupOperation(Storage& storage, Rollup rollup);
// Without `force`, the events must hold all that the rollup does. With it, `may_be_copied` makes
// the commit conflict with late events that no other layout would keep.
Operation DropRollupOperation(uint64_t rollup_id, bool force, bool may_be_copied);
// As Transaction::Redefine.
Operation RedefineOperation(const Table& changed, bool force, const ClockReading& clock);

Operation DropEventsOperation(int64_t bound);

}  // namespace quern::internal
