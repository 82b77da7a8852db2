// BEGIN, COMMIT and ROLLBACK.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

Outcome Execute(const sql::Begin& statement, StatementRun& run);
Outcome Execute(const sql::Commit& statement, StatementRun& run);
Outcome Execute(const sql::Rollback& statement, StatementRun& run);

// Converts a position of the public API, and fills in the default for `after`.
SourceAdvance AdvanceOf(const SourcePosition& position);

}  // namespace quern::internal
