// Changes to a table's definition. They rewrite no segment, and refuse with kInvalid what would
// break a rollup or lose data unasked. Transaction documents each.
#pragma once

#include <map>

#include "catalog/table.h"

namespace quern::internal::alter {

void Redefine(Table& table, const Table& changed);
void AddColumn(Table& table, TableColumn column);
void DropColumn(Table& table, ColumnId column);
// Returns the rollups whose rows the caller has to copy, with RetypedRollup::from_stored_row.
using RollupCopies = std::map<uint64_t, std::vector<ExprPtr>>;
[[nodiscard]] RollupCopies SetColumnType(Table& table, ColumnId column, Type type);
void DropRollup(Table& table, uint64_t rollup_id, bool force, const Context& context);

// Throws if a retention in `changed` would at once remove rows that only one rollup holds. Returns
// the end of the time in which it has looked for rows.
int64_t RequireHistoryKept(const Table& table, const Table& changed, int64_t now,
                           const Context& context);

// The bound and the holes that a new rollup starts with.
struct RollupStart {
  int64_t from;
  TimeSpans holes;
  TimeSpans to_fill;  // From the other layouts. The rest of its time has no events.
};
RollupStart StartOf(const Table& table, const Rollup& rollup, int64_t now);

}  // namespace quern::internal::alter
