// FILL: a row for each bucket of time that has none.
#pragma once

#include "plan/bind/relation.h"

namespace quern::internal::bind {

// Expressions are of the groups' columns.
struct FillSpec {
  struct Value {
    ExprPtr expr;
    ExprPtr in_gaps;  // Null for its value in the bucket before.
  };

  Computed bucket;              // The key, with its expression of the rows.
  std::vector<ExprPtr> series;  // The other keys.
  TimeSpan span;
  std::vector<Value> values;
};

// Returns what now stands for each of `values`, then each of `series`, and then the bucket. No
// other column is left.
std::vector<ExprPtr> FillGaps(Binding& binding, Relation& groups, const FillSpec& spec);

}  // namespace quern::internal::bind
