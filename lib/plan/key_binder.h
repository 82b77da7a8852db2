// The part of the binder that deals with primary keys.
#pragma once

#include "plan/binder.h"

namespace quern::internal {

inline constexpr size_t kMostKeyColumns = 32;

std::vector<ColumnId> BindKeyColumns(std::span<const std::string> names, const Table& table);

// Throws unless the table has a key, and the clause names just its columns or none.
void CheckConflictTarget(const sql::ConflictClause& clause, const Table& table);

// What DO UPDATE makes of `pairs`, which have the columns of a stored row and then those of the
// row that was offered for its key. For each pair that meets the WHERE, the query gives the stored
// row's columns and then the new row's.
Query BindConflictUpdate(const sql::Insert& statement, const Table& table, std::vector<Batch> pairs,
                         Environment& environment);

}  // namespace quern::internal
