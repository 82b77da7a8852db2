// ASOF JOIN: each left row meets only the nearest of the right rows that match it.
#pragma once

#include "plan/bind/relation.h"

namespace quern::internal::bind {

// Gives each right row the time of its neighbour, and returns `condition` with the test that the
// neighbour is no nearer. What is left is an ordinary join on ranges.
ExprPtr KeepToNearest(Binding& binding, const Relation& left, Relation& right,
                      const ExprPtr& condition);

}  // namespace quern::internal::bind
