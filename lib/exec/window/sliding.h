// Counts, sums and extremes over frames, in constant time for each row.
#pragma once

#include "exec/window/partitions.h"

namespace quern::internal {

// The state of each row's frame. Nothing for other states, or for frames that have holes or whose
// edges ever move back.
std::optional<Vector> TrySlidingStates(const WindowCall& call, const WindowRows& rows,
                                       const Context& context);

}  // namespace quern::internal
