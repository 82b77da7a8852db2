// What a query asks of a table, in the table's own terms and apart from any layout.
#pragma once

#include "catalog/layouts.h"
#include "plan/layouts/time_spans.h"
#include "plan/plan.h"

namespace quern::internal {

// What to compute from the rows of one layout. Columns are its stored ids.
struct LayoutScan {
  std::vector<ExprPtr> conditions;
  std::vector<ExprPtr> keys;
  std::vector<State> states;
};

struct AggregateRequest {
  const Table& table;
  TimeSpans spans;  // Without time that is gone from every layout.
  LayoutScan scan;  // Of the events. Conditions that `spans` stands for are left out.
  bool grouped;     // If not, it asks for the keys of each event.
};

// Takes the conditions on time out of `scan`.
AggregateRequest MakeRequest(const Table& table, LayoutScan scan, bool grouped);
// `aggregate` stands directly on `node`, or is null.
AggregateRequest RequestOf(const TableNode& node, const AggregateNode* aggregate);

// The least span that holds the events of the tail, for a table with a time column.
TimeSpan TailTime(const Table& table);

size_t ColumnPosition(const Table& table, ColumnId id);
ExprPtr TimeColumnOf(const Table& table);
ExprPtr TimeKeyOf(const Rollup& rollup);

// Whether the state is count(*), or counts a column that is never NULL.
bool CountsEvents(const State& state, const Table& table);

// Of the table's columns, as SQL.
std::string SqlOf(const Expr& expr, const Table& table);
std::string SqlOf(const State& state, const Table& table);

}  // namespace quern::internal
