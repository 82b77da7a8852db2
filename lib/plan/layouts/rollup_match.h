// Whether a rollup gives the very answer that the events would, and how to read it for that.
#pragma once

#include "plan/layouts/rollup_keys.h"

namespace quern::internal {

struct RollupMatch {
  const Rollup* rollup;
  std::optional<Mismatch> mismatch;
  // If there is no mismatch: what to compute from the rollup's rows, which is exact for any whole
  // buckets within `spans`.
  LayoutScan scan;
  TimeSpans spans;
  // How many of the request's states are better read from another layout, such as those that this
  // rollup has only as a less accurate sketch. A layout with fewer is preferred, whatever it costs.
  size_t fallbacks = 0;
};

RollupMatch MatchRollup(const AggregateRequest& request, const Rollup& rollup);

// MatchRollup in two halves, for a plan that is run with many conditions. They may fail where it
// would succeed.
//
// The first is for the keys and states, whatever the conditions and the table's data are. The
// rollup's layout is to cover all time. Nothing if it does not match, or has fallbacks.
std::optional<RollupMatch> MatchOutputs(AggregateRequest request, const Rollup& rollup);
// The second is for the conditions, which must be on keys. Its scan has only those.
RollupMatch MatchRows(const AggregateRequest& request, const Rollup& rollup,
                      const RollupMatch& outputs);

// MatchRollup for the request's conditions alone, over whichever events the rollup has.
RollupMatch MatchConditions(const AggregateRequest& request, const Rollup& rollup);

}  // namespace quern::internal
