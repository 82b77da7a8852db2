// Cuts a scan into smaller scans, each of one range of a column's values. This costs little if
// segments are sorted by the column, or if its values rise with time as ids often do.
#pragma once

#include <deque>

#include "exec/partitionwise.h"
#include "exec/scan/segment_work.h"

namespace quern::internal {

// `work` has the segments that the scan will read, and `spec` outlives the result. Nothing if the
// scan is small, or if no key of the request has ranges that pay.
std::optional<Partitions> PartitionByKeyRanges(const ScanSpec& spec, std::deque<SegmentWork>& work,
                                               const PartitionRequest& request,
                                               const Context& context);

}  // namespace quern::internal
