// Guessing how many rows a plan gives, from its tables' sizes, codings and sketches.
#pragma once

#include <unordered_map>

#include "plan/plan.h"

namespace quern::internal {

struct RowEstimate {
  double rows = 1;
  double read = 1;  // Of its largest table or source, before any condition.

  // A join holds its lighter input in memory. An input that reads much and keeps little is better
  // streamed all the same, because the other's keys can then cut its scan short.
  double weight() const { return rows + read / 16; }
};

class Estimator {
 public:
  // Of a plan whose layouts are not chosen yet.
  RowEstimate Estimate(const Plan& plan);

  // These two are about the columns of plans that have been estimated.
  double DistinctValues(const Expr& expr);
  // The share of rows that pass.
  double Selectivity(const Expr& condition);

 private:
  struct Origin {
    double rows = 0;               // Its values come from this many rows,
    const Table* table = nullptr;  // and from this column, if from a table's events.
    ColumnId stored = 0;
  };

  RowEstimate EstimateTable(const TableNode& node);
  RowEstimate EstimateJoin(const JoinNode& node, RowEstimate left, RowEstimate right);
  double SelectivityOfAll(std::span<const ExprPtr> conditions);
  void Trace(std::span<const Computed> columns, double rows);

  std::unordered_map<ColumnId, Origin> origins_;
};

}  // namespace quern::internal
