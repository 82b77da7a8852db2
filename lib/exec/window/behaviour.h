// Moving funnels and counts of sessions, without going through each frame's events.
#pragma once

#include "exec/window/partitions.h"

namespace quern::internal {

// For each frame, FunnelStepsReached of its rows. `steps` has a condition for each step.
Vector FunnelsOfFrames(const Vector& times, std::span<const Vector> steps, int64_t window,
                       std::span<const RowRange> frames, const Context& context);

// For each frame, the number of runs of its times in which no two neighbours are over `gap` apart.
Vector SessionCountsOfFrames(const Vector& times, int64_t gap, const FramePieces& frames,
                             const Context& context);

}  // namespace quern::internal
