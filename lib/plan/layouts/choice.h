// Cuts a request's time into pieces, and gives each to the cheapest layout that is exact for it.
#pragma once

#include "plan/layouts/rollup_match.h"

namespace quern::internal {

struct LayoutChoice {
  struct Piece {
    std::optional<size_t> match;  // A position in `matches`; nothing for the events.
    TimeSpans spans;
  };

  std::vector<RollupMatch> matches;  // One for each of the table's rollups.
  std::vector<Piece> pieces;         // At most one for each layout.
  // Time with events that no layout can serve. The choice makes this as short as it can,
  // whatever that costs.
  TimeSpans gaps;
  // Time that no layout serves either, but in which the table has taken no event.
  TimeSpans empty;
};

// Ignores the tail, since its events can serve any request for any time.
LayoutChoice Choose(const AggregateRequest& request, const PlanOptions& options);
// The same, for a caller that has matched each of the table's rollups.
LayoutChoice Choose(const AggregateRequest& request, std::vector<RollupMatch> matches,
                    const PlanOptions& options);

// Whether reading the events of some table in `plan` one by one would be refused.
bool NeedsGoneEvents(const Plan& plan, const PlanOptions& options);

// About how many rows the layout's segments have in `span`. It looks at only a few of them.
double EstimateRows(const Layout& layout, TimeSpan span);

// Whether a condition gives the column just one value, or a list of them.
bool PinsColumn(std::span<const ExprPtr> conditions, ColumnId column);

}  // namespace quern::internal
