// The tables whose rows reach a node through joins, filters and unnests alone.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

struct JoinedTable {
  std::vector<Plan*> steps;  // From the node's input down.
  PlanPtr* table;            // A table's node, or a union that reads a table with rollups.
  bool is_padded;            // An outer join may put NULLs in place of a row.
};

// A view or subquery would hide a table's rollups, so this first moves what its projection computes
// up to where that is used.
std::vector<JoinedTable> FindJoinedTables(Plan& node, size_t input);

// Whether `expr`, which is deterministic, is NULL where all of its columns are.
bool IsNullForNulls(const ExprPtr& expr);

}  // namespace quern::internal
