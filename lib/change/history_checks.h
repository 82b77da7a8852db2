// Refuses rows of history that no events could have given, as far as their keys and counts show.
#pragma once

#include "catalog/table.h"
#include "exec/aggregation.h"

namespace quern::internal {

class HistoryChecks {
 public:
  // `merge` takes the rollup's keys and states from the given rows. The last two outlive it.
  HistoryChecks(const Table& table, const Rollup& rollup, const AggregationSpec& merge);

  // Throws kData. Thread-safe.
  void Run(const Batch& rows, const Context& context) const;

 private:
  // Two expressions of the given rows, which must agree.
  struct Rule {
    ExprPtr given;
    ExprPtr implied;
    std::string sql;
  };

  ExprPtr FromKeys(const Table& table, const ExprPtr& expr, const Rollup::Key* without) const;

  const Rollup& rollup_;
  const AggregationSpec& merge_;
  ExprPtr bucket_;  // Null if the rollup has no time.
  std::vector<Rule> rules_;
};

}  // namespace quern::internal
