// Reads one immutable segment.
#pragma once

#include "segment/block_cache.h"
#include "segment/segment_info.h"
#include "store/store.h"

namespace quern::internal {

// Thread-safe. Making one reads nothing. `store` and `cache` outlive it.
class Segment {
 public:
  Segment(SegmentInfo info, Store& store, BlockCache& cache);

  const SegmentInfo& info() const { return info_; }

  // Reads and decodes all of the file, past the cache. Throws kCorrupt, naming it.
  void Verify() const;

 private:
  SegmentInfo info_;
};

}  // namespace quern::internal
