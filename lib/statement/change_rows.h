// The statements that add, remove and change rows.
#pragma once

#include "statement/statement_run.h"

namespace quern::internal {

Outcome Execute(const sql::Insert& statement, StatementRun& run);
Outcome Execute(const sql::CopyFrom& statement, StatementRun& run);
Outcome Execute(const sql::Delete& statement, StatementRun& run);
Outcome Execute(const sql::Update& statement, StatementRun& run);
Outcome Execute(const sql::Merge& statement, StatementRun& run);

// Appends `rows`, which have been through FitToTable.
WriteCount AppendQuery(Query rows, const Table& table, StatementRun& run,
                       std::optional<OnConflict> on_conflict = std::nullopt);

// The result of a write: `rows` and `expired`, and `rejected` if it read a file with ON_ERROR. For
// a table with a key, `duplicates` and `replaced` follow.
Outcome WriteReport(WriteCount count, StatementRun& run, bool has_key = false);
// The last step of a write to a table: settles its keys, if it has any, and gives the report.
Outcome FinishWrite(const Table& table, WriteCount count, StatementRun& run);

// A default that differs from row to row, such as uuid(), cannot be left to the file's reader.
bool HasVaryingDefault(const TableColumn& column);
std::vector<TargetColumn> TargetOfCopy(std::span<const TableColumn* const> columns, int64_t now);

// The columns with these names, or all if there are none. Throws for a name that repeats.
std::vector<const TableColumn*> NamedColumns(const Table& table,
                                             std::span<const std::string> names);

}  // namespace quern::internal
