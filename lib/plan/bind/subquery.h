// Subqueries as joins.
#pragma once

#include "plan/bind/deferred_columns.h"

namespace quern::internal::bind {

// Joins `right`, which may refer to the columns of `left`. Leaves `left.columns` as they are.
void JoinCorrelated(Binding& binding, Relation& left, JoinNode join, Relation right);

// Adds the column `id`: the subquery's value for each row.
void JoinSubquery(Binding& binding, Relation& relation, ColumnId id, DeferredSubquery subquery);

}  // namespace quern::internal::bind
