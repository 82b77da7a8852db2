// Carries out a statement of any kind.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

// A query is only compiled. Anything else is done, and committed unless a transaction is open.
Outcome Execute(ParsedStatement& parsed, StatementRun& run);

}  // namespace quern::internal
