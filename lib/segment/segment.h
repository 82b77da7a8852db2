// Reads one immutable segment.
#pragma once

#include <atomic>
#include <vector>

#include "base/mutex.h"
#include "segment/block_cache.h"
#include "segment/segment_info.h"
#include "store/store.h"

namespace quern::internal {

class KeySegment;
class SegmentColumn;

// Thread-safe. Making one reads nothing; the first call that needs the footer reads it. `store` and
// `cache` outlive it.
class Segment {
 public:
  Segment(SegmentInfo info, Store& store, BlockCache& cache);
  ~Segment();

  const SegmentInfo& info() const { return info_; }
  // Whether it was written in an earlier version of the format.
  bool is_outdated() const;

  // Those that it was written with, without the columns of JSON paths.
  std::vector<ColumnId> ColumnIds() const;
  // Null if the segment was written without it.
  const SegmentColumn* FindColumn(ColumnId id) const;
  // The columns that each hold the values at one path of a JSON column.
  std::span<const SegmentColumn* const> PathColumns() const;

  // Of a segment of the key index, which has no columns.
  const KeySegment& keys() const;

  // For Store::Prefetch.
  Store& store() const { return store_; }
  WantedPiece WantFooter() const;

  // Reads and decodes all of the file, bypassing the cache. Throws kCorrupt, naming the file.
  void Verify() const;

 private:
  class Contents;

  Contents& Open() const;

  const SegmentInfo info_;
  Store& store_;
  BlockCache& cache_;

  mutable Mutex opening_;
  mutable std::atomic<bool> open_ = false;
  // Set under `opening_`, and read without it once `open_` is true.
  mutable std::unique_ptr<Contents> contents_;
  mutable std::shared_ptr<const KeySegment> keys_;
};

}  // namespace quern::internal
