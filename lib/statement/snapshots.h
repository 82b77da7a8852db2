// The statements that keep history and go back to it: snapshots, RESTORE, sources and BACKUP.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

Outcome Execute(const sql::CreateSnapshot& statement, StatementRun& run);
Outcome Execute(const sql::DropSnapshot& statement, StatementRun& run);
Outcome Execute(const sql::Restore& statement, StatementRun& run);
Outcome Execute(const sql::AlterSource& statement, StatementRun& run);
Outcome Execute(const sql::DropSource& statement, StatementRun& run);
Outcome Execute(const sql::Backup& statement, StatementRun& run);

Schema RestoreReportSchema();

}  // namespace quern::internal
