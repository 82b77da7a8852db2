// An aggregation of a scan that reads only the segments whose share is not in the result cache.
#pragma once

#include "exec/aggregation.h"
#include "exec/result_cache.h"
#include "exec/scan.h"

namespace quern::internal {

// Gives what MakeAggregate(MakeScan(scan), aggregation) gives, and is just that where the shares
// would not merge or not repeat.
SourcePtr MakeCachedAggregate(ScanSpec scan, AggregationSpec aggregation, ResultCache& cache);

}  // namespace quern::internal
