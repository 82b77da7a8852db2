// The catalog as SQL's usual statements and views show it.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

Outcome Execute(const sql::Describe& statement, StatementRun& run);
Outcome Execute(const sql::ShowTables& statement, StatementRun& run);
Outcome Execute(const sql::ShowCreate& statement, StatementRun& run);

// information_schema.tables or information_schema.columns; nothing for any other name.
std::optional<TableSource> InformationSchema(std::string_view name, StatementRun& run);

}  // namespace quern::internal
