// Other forms of aggregates with DISTINCT, whose finished states cannot be merged.
#pragma once

#include "plan/layouts/scans.h"

namespace quern::internal {

// Whether the aggregate has states, and all of them are over the distinct values of one expression.
bool IsAllDistinct(const AggregateNode& aggregate);

// Splits the aggregate `plan` in two. Its new input also groups by what the DISTINCT states look
// at, and has no such states itself.
void SplitOffDistinct(Plan& plan, PlanColumns& columns);
// The same once its layouts are chosen: each part groups by what the DISTINCT states look at there.
// That serves where no layout has those keys as they are written.
PlanPtr GroupsWithDistinct(AggregateNode aggregate, std::vector<LayoutPart> parts,
                           ScanPlanner& planner, PlanColumns& columns);

// Whether `state` is a count(DISTINCT x) of rows of `plan`, and some rollup stores a bitmap of x.
bool HasStoredBitmaps(const State& state, Plan& plan);

bool IsBitmap(const State& state);
// The state that gathers the values which `count` counts, and which can be merged.
State AsBitmap(const State& count);

// Puts bitmaps in place of some of the aggregate's counts of distinct values. Returns the
// projection that gives the aggregate's former columns.
ProjectNode CountByBitmaps(AggregateNode& aggregate, PlanColumns& columns,
                           absl::FunctionRef<bool(size_t state)> has_bitmap);

// The request with a bitmap in place of each count(DISTINCT x) for which some rollup stores one;
// nothing if there is none.
std::optional<AggregateRequest> WithBitmaps(const AggregateRequest& request);

}  // namespace quern::internal
