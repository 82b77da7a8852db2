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
            std::vector<const Segment*> segments);

  // Call it before reading the segment at this position.
  void Reach(size_t position);

 private:
  void FetchSome();
  void ListDictionaries(const Segment& segment, std::vector<WantedPiece>& pieces) const;
  void ListBlocks(const Segment& segment, std::vector<WantedPiece>& pieces) const;

  const ScanConditions& conditions_;
  const std::vector<const Segment*> segments_;
  std::vector<ColumnId> columns_;  // That are given, or tested row by row.

  std::mutex mutex_;
  std::atomic<size_t> fetched_ = 0;
};

}  // namespace quern::internal
