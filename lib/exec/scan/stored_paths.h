// Reads JSON paths from the columns that a segment stores for them.
#pragma once

#include "exec/scan.h"

namespace quern::internal {

// The scan with those columns in place of the paths, for this segment alone: it has no segments or
// tail. Nothing if it reads no path that the segment stores.
std::optional<ScanSpec> WithStoredPaths(const ScanSpec& spec, const Segment& segment);

}  // namespace quern::internal
