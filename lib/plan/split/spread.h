// Which plans can run on shares of a table, and what the shares then add up to.
#pragma once

#include <map>
#include <optional>

#include "plan/plan.h"

namespace quern::internal {

struct Spread {
  // If false, the shares together give the rows that the whole would. If true, one row of the whole
  // may come as several, which agree in all but `partial_states`.
  bool repeats_groups = false;
  std::map<ColumnId, std::string> partial_states;  // With the name of each one's kind.
};

// Nothing if the plan has to see all rows at once.
std::optional<Spread> SpreadOf(Plan& plan);

// The scans that are shared out, of a plan that spreads. Every task reads the others whole.
std::vector<ScanSpec*> SharedScans(Plan& plan);

// The columns that this node reads of its inputs.
std::vector<ColumnId> ColumnsReadBy(Plan& plan);

}  // namespace quern::internal
