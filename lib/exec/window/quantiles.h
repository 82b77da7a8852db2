// Moving modes, medians and other exact quantiles, in logarithmic time for each row.
#pragma once

#include "exec/window/partitions.h"

namespace quern::internal {

// For each frame, the quantile of those of its `values` (a flat vector) that are not NULL.
Vector QuantilesOfFrames(const Vector& values, double fraction, bool interpolates, bool distinct,
                         const FramePieces& frames, const Context& context);

// Likewise the commonest value, or the least of those that tie.
Vector ModesOfFrames(const Vector& values, const FramePieces& frames, const Context& context);

}  // namespace quern::internal
