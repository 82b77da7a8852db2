// Whether a rollup gives the very answer that the events would, and how to read it for that.
#pragma once

#include <variant>

#include "plan/layouts/request.h"

namespace quern::internal {

// The first reason that was found why a rollup cannot answer. Columns are the table's.
struct MissingKey {
  ExprPtr column;
};
struct MissingState {
  State state;
};
struct CoarseTime {
  ExprPtr needed;  // It changes within the rollup's buckets.
};
struct MissingEvents {
  ExprPtr where;  // The rollup has only these, and the request may ask about others.
};
struct NeedsEvents {};
using Mismatch = std::variant<MissingKey, MissingState, CoarseTime, MissingEvents, NeedsEvents>;

struct RollupMatch {
  const Rollup* rollup;
  std::optional<Mismatch> mismatch;
  // If there is no mismatch: what to compute from the rollup's rows, which is exact for any whole
  // buckets within `spans`.
  LayoutScan scan;
  TimeSpans spans;
  // How many of the request's states it has only as their less accurate fallback.
  size_t fallbacks = 0;
};

RollupMatch MatchRollup(const AggregateRequest& request, const Rollup& rollup);

// The same for the request's conditions alone, over whichever events the rollup has.
RollupMatch MatchConditions(const AggregateRequest& request, const Rollup& rollup);

// The buckets that decide the value of `expr`, if it is a function of the time column alone.
std::optional<TimeGrain> GrainOf(const Expr& expr, ColumnId time);

}  // namespace quern::internal
