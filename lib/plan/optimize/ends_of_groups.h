// Finds the queries that need only the first or last rows of each group, such as the latest reading
// of each host, and tells their windows and scans.
#pragma once

#include "plan/plan.h"

namespace quern::internal {

// The greatest rank in the window that the filter above it lets through, if that is small.
std::optional<size_t> GreatestRankPassing(const FilterNode& filter, const WindowNode& window);

// Sets WindowNode::top and ScanSpec::ends. Layouts have been chosen.
void LimitToEndsOfGroups(Plan& plan);

}  // namespace quern::internal
