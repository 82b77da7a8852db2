// GROUP BY: the aggregation, and expressions as they are after it.
#pragma once

#include "plan/bind/deferred_columns.h"
#include "plan/bind/plan_walks.h"

namespace quern::internal::bind {

class Grouping {
 public:
  // Aggregates `relation` into the states of `deferred`. `sets` are as in sql::GroupBy.
  Grouping(Binding& binding, Relation& relation, DeferredColumns& deferred,
           std::span<const ExprPtr> keys, std::span<const std::vector<size_t>> sets);

  // Without repeats. The ids are the aggregation's.
  const std::vector<Computed>& keys() const { return keys_; }

  // Rewrites an expression of the input rows as an expression of the groups. Throws if it has no
  // single value for a group. `stand_ins` say what to use in place of columns that are not grouped.
  ExprPtr Translate(const ExprPtr& expr, std::span<const Computed> stand_ins = {}) const;
  const Computed* FindKey(const ExprPtr& expr) const;

 private:
  void AggregateSets(Relation& relation, std::vector<AggregateNode::ComputedState> states);
  ExprPtr GroupingOf(std::span<const ExprPtr> keys) const;

  Binding& binding_;
  const std::map<const Expr*, WrittenCall>& written_calls_;
  std::vector<Computed> keys_;
  std::vector<std::vector<bool>> sets_;
  ColumnId set_number_ = 0;
  ColumnSet ungrouped_;
  std::vector<Computed> groupings_;
};

}  // namespace quern::internal::bind
