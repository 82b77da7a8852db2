// The definition that would serve a query which has been refused.
#pragma once

#include "plan/layouts/request.h"

namespace quern::internal {

// A CREATE OR REPLACE ROLLUP that adds the least to one of the table's rollups, or else makes a new
// one. Nothing if no rollup could serve the request, or if one does but lacks some of the time.
std::optional<std::string> SuggestRollup(AggregateRequest request);

}  // namespace quern::internal
