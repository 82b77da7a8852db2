// The database as tables: quern_tables(), quern_rollups() and the rest. docs/embedding.md has their
// columns.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

TableSource ListAdvice(StatementRun& run);
TableSource ListKeys(StatementRun& run);
TableSource ListMaintenance(StatementRun& run);
TableSource ListMacros(StatementRun& run);
TableSource ListMemory(StatementRun& run);
TableSource ListQueries(StatementRun& run);
TableSource ListRejects(StatementRun& run);
TableSource ListRollups(StatementRun& run);
TableSource ListSegments(StatementRun& run);
TableSource ListSnapshots(StatementRun& run);
TableSource ListSources(StatementRun& run);
TableSource ListTables(StatementRun& run);

}  // namespace quern::internal
