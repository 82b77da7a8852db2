// ASOF JOIN: each left row meets only the nearest of the right rows that match it.
#pragma once

#include "plan/bind/deferred_columns.h"

namespace quern::internal::bind {

// As JoinOn, for kInner or kLeft.
void JoinNearest(Binding& binding, Relation& left, JoinKind kind, Relation right,
                 const ExprPtr& condition, DeferredColumns& deferred);

}  // namespace quern::internal::bind
