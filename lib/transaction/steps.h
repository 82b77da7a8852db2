// A transaction is a list of steps. Each is taken once on the transaction's own snapshot, and again
// on the newest at commit, where it checks that what it was built against still holds. Costly work
// is done the first time, and repeated only if upkeep has moved the rows that it looked at.
#pragma once

#include <functional>

#include "transaction/engine_parts.h"
#include "transaction/pending_rows.h"

namespace quern::internal {

// Throws if it cannot be taken; the snapshot is then of no more use.
using Step = std::function<void(Snapshot&, const Context&)>;

// Throws kConflict. `how` is what another commit did to the table, such as "dropped".
[[noreturn]] void FailOvertaken(std::string_view table, std::string_view how);

// Changes one table, whatever its definition has become.
Step TableStep(const Table& basis, std::function<void(Table&, const Context&)> change);
// Changes the definition of a table, if nobody else has.
Step DefinitionStep(const Table& basis, std::function<void(Table&, const Context&)> change);

// Adds segments whose events are all within `times`.
Step LoadStep(const Table& basis, TableEdit edit, TimeSpans times);
// Finishes the rows if they are a load.
Step AppendStep(PendingRows& rows, const Context& context);

struct PlannedDelete {
  Step step;  // Null if there is nothing to delete.
  uint64_t rows;
};
PlannedDelete DeleteStep(EngineParts& engine, const std::shared_ptr<const Table>& basis,
                         const ExprPtr& where, const Context& context);
// Follows a delete that a load may follow in turn, so that two backfills conflict even over a day
// that was empty.
Step NotReplacedStep(EngineParts& engine, const Table& basis, const ExprPtr& where);

// The rollup has its id.
Step AddRollupStep(EngineParts& engine, const Table& basis, Rollup rollup);

// Returns false for a repeat, and throws kConflict for an overlap or a gap.
bool AdvanceSources(std::span<const SourceAdvance> sources, Snapshot& snapshot);

}  // namespace quern::internal
