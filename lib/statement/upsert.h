// INSERT ... ON CONFLICT DO UPDATE.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

// The table has a key, and the statement has locked it.
WriteCount Upsert(const sql::Insert& statement, const std::shared_ptr<const Table>& table,
                  StatementRun& run);

}  // namespace quern::internal
