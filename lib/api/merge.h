// MERGE, as a join for each of its clauses, and then one delete and some appends.
#pragma once

#include "api/statement_run.h"

namespace quern::internal {

Outcome Execute(const sql::Merge& statement, StatementRun& run);

}  // namespace quern::internal
