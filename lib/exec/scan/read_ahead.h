// Fetching what a scan will read from a remote store, in few round trips.
#pragma once

#include <deque>

#include "base/mutex.h"
#include "exec/scan/segment_work.h"

namespace quern::internal {

// Thread-safe. For some segments at a time, it takes their filters through their steps, and before
// each step asks the store for all that the step will read. Last come the pages of the rows left.
class ReadAhead {
 public:
  // `work` is in the scan's order. Both outlive it.
  ReadAhead(std::deque<SegmentWork>& work, const Context& context)
      : work_(work), context_(context) {}

  // Call it before using the work at this position.
  void Reach(size_t position);

 private:
  std::deque<SegmentWork>& work_;
  const Context& context_;

  Mutex mutex_;
  std::atomic<size_t> fetched_ = 0;
};

}  // namespace quern::internal
