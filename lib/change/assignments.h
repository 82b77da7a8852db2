// The SET clause of an UPDATE, and what it means for the rows of a rollup.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

class Assignments {
 public:
  // `values` has one for each column of the table, which outlives this.
  Assignments(const Table& table, std::span<const ExprPtr> values)
      : table_(table), values_(values.begin(), values.end()) {}

  const std::vector<ExprPtr>& values() const { return values_; }
  bool Changes(ColumnId column) const;
  // Whether it changes a column that the expression, which may be null, reads.
  bool Affects(const ExprPtr& expr) const;
  bool Affects(const Rollup& rollup) const;

  // Whether each layout may change its own rows: the values are the same each time that they are
  // computed, and an event keeps its time, its key and its version.
  bool WorkInPlace() const;

  // Why a row of the rollup cannot be changed without its events. Empty if it can.
  std::string ObstacleIn(const Rollup& rollup) const;
  // The new keys and states of such a row, from its old ones.
  std::vector<ExprPtr> UpdatedRow(const Rollup& rollup) const;

 private:
  // Null if the rollup's keys do not decide it.
  ExprPtr NewKey(const Rollup& rollup, const Rollup::Key& key) const;

  const Table& table_;
  const std::vector<ExprPtr> values_;
};

}  // namespace quern::internal
