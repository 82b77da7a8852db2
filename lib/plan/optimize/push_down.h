// Checking each condition as early as it can be checked.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Moves conditions into tables and joins, or as near to them as they can go. Outer joins and marks
// become inner, semi or anti joins where the conditions above them allow it.
void PushDownConditions(PlanPtr& plan, const PlanColumns& columns);

// Adds the conjuncts of `condition`. Those that every branch of an OR has are taken out of it,
// since they are often a join's keys.
void AddConjuncts(const ExprPtr& condition, std::vector<ExprPtr>& to);

}  // namespace quern::internal
