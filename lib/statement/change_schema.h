// The statements that create, alter and drop tables, rollups and views.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

Outcome Execute(const sql::CreateTable& statement, StatementRun& run);
Outcome Execute(const sql::CreateRollup& statement, StatementRun& run);
Outcome Execute(const sql::CreateView& statement, StatementRun& run);
Outcome Execute(const sql::CreateMacro& statement, StatementRun& run);
Outcome Execute(const sql::Drop& statement, StatementRun& run);
Outcome Execute(const sql::Alter& statement, StatementRun& run);

}  // namespace quern::internal
