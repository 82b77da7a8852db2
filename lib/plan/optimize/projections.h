// Doing away with projections, by computing their expressions where they are used.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// Whether Substitute keeps the meaning of `expr`, and keeps it small.
bool CanSubstitute(const Expr& expr, std::span<const Computed> columns);

// Each of the union's columns as a reference to the column of one input.
std::vector<Computed> UnionColumnsFrom(const UnionNode& node, size_t input,
                                       const PlanColumns& columns);

// Drops projections that only pass columns on, joins those that follow each other, puts aggregates
// on what lies below theirs, and brings limits down to their sorts.
void InlineProjections(PlanPtr& plan);

// Has scans compute the projections that stand on them, which they can do on codes.
void FoldProjectionsIntoScans(PlanPtr& plan);

}  // namespace quern::internal
