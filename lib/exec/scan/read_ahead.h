// Fetching what a scan will read from a remote store, in few round trips.
#pragma once

#include <mutex>

#include "exec/scan/conditions.h"

namespace quern::internal {

// Thread-safe. Some segments at a time, it asks the store for their footers, then for their
// dictionaries, and then for the blocks that statistics do not rule out.
class ReadAhead {
 public:
  // The segments are those that the scan reads, in its order. All three outlive it.
  ReadAhead(const ScanSpec& spec, const ScanConditions& conditions,
            std::vector<const Segment*> segments)
      : spec_(spec), conditions_(conditions), segments_(std::move(segments)) {}

  // Call it before reading the segment at this position.
  void Reach(size_t position);

 private:
  void FetchSome();

  const ScanSpec& spec_;
  const ScanConditions& conditions_;
  const std::vector<const Segment*> segments_;

  std::mutex mutex_;
  std::atomic<size_t> fetched_ = 0;
};

}  // namespace quern::internal
