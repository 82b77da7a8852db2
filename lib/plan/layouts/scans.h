// Plans that read layouts.
#pragma once

#include "plan/layouts/request.h"

namespace quern::internal {

// Rows of one layout, of the tail, or of both the events and the tail.
struct LayoutPart {
  const Rollup* rollup = nullptr;  // Null for the events.
  bool with_segments = true;
  bool with_tail = false;
  TimeSpans spans;
  LayoutScan scan;
};

// Adds the parts that read `stored`, which is whole buckets of a rollup. Its dirty groups are left
// out, and computed by `of_events` instead.
void AddRollupParts(LayoutPart stored, const LayoutScan& of_events, std::vector<LayoutPart>& parts);

class ScanPlanner {
 public:
  // Every scan is of the node's table, and under its policy.
  ScanPlanner(const TableNode& node, PlanColumns& columns, const PlanOptions& options)
      : table_(*node.table), policy_(node.policy.get()), columns_(columns), options_(options) {}

  // The keys of each row, as the columns `ids`.
  PlanPtr Rows(LayoutPart part, std::vector<ColumnId> ids);

  // Groups the rows of all parts, whose keys and states correspond. The result has the keys and
  // then the states, as the columns `ids`. If there are several parts, no state is DISTINCT.
  PlanPtr Groups(std::vector<LayoutPart> parts, const std::vector<ColumnId>& ids);

  // Sets the segments, conditions and stored columns of a scan whose outputs are set.
  void FillScan(LayoutPart part, ScanNode& scan) const;

 private:
  PlanPtr GroupsOfOne(LayoutPart part, const std::vector<ColumnId>& ids);
  // For a part that unnests lists: the rows that pass its conditions. Its keys and states are
  // changed to read the result's columns.
  PlanPtr UnnestedRows(LayoutPart& part);
  PlanPtr Scan(LayoutPart part, ScanNode scan) const;
  void PutPolicyFirst(LayoutPart& part) const;
  void AddStoredColumns(const LayoutPart& part, ScanSpec& spec) const;
  std::string Describe(const LayoutPart& part) const;
  std::string Sql(const Expr& expr, const Rollup* rollup) const;

  const Table& table_;
  const RowPolicy* const policy_;
  PlanColumns& columns_;
  const PlanOptions& options_;
};

}  // namespace quern::internal
