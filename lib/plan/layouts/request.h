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
  // Lists to unnest first. The rest may read their elements.
  std::vector<Rollup::Element> unnest;
};

// All that a query computes from its min(ts) and from its max(ts), as expressions of the time
// column. If those are constant on a bucket, any time in the right bucket will do. Nothing if
// unknown.
struct TimeUses {
  std::optional<std::vector<ExprPtr>> of_min;
  std::optional<std::vector<ExprPtr>> of_max;
};

struct AggregateRequest {
  const Table& table;
  TimeSpans spans;         // Without time that is gone from every layout.
  LayoutScan scan;         // Of the events. Conditions that `spans` stands for are left out.
  bool grouped;            // If false, the request is for the keys of each single event.
  bool kept_only = false;  // As in TableNode.
  TimeUses time_uses;
  // If set, its condition is among those of `scan`, and only rollups that can test it may serve.
  const RowPolicy* policy = nullptr;
};

// Takes the conditions on time out of `scan`.
AggregateRequest MakeRequest(const Table& table, LayoutScan scan, bool grouped);
// `aggregate` stands directly on `node`, or is null.
AggregateRequest RequestOf(const TableNode& node, const AggregateNode* aggregate);
// The same in two steps: what the query computes, and then what the table and its policy add.
LayoutScan ScanOf(const TableNode& node, const AggregateNode* aggregate);
AggregateRequest RequestOf(const TableNode& node, LayoutScan scan, bool grouped);

// The node's column for the table's time, which is added if the query has not needed it.
ExprPtr ReadTimeColumn(TableNode& node, PlanColumns& columns);
// An expression of the node's columns, as one of the table's.
ExprPtr InStoredIds(const TableNode& node, const ExprPtr& expr);

// The least span that holds the events of the tail, for a table with a time column.
TimeSpan TailTime(const Table& table);

size_t ColumnPosition(const Table& table, ColumnId id);
ExprPtr TimeColumnOf(const Table& table);
ExprPtr TimeKeyOf(const Rollup& rollup);

bool IsNeverNull(const Table& table, ColumnId column);
// Whether the state is count(*), or counts a column that is never NULL.
bool CountsEvents(const State& state, const Table& table);

// Of the table's columns, as SQL.
std::string SqlOf(const Expr& expr, const Table& table);
std::string SqlOf(const State& state, const Table& table);

}  // namespace quern::internal
