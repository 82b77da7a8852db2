// Reads one immutable segment.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "segment/block_cache.h"
#include "segment/segment_info.h"
#include "store/store.h"

namespace quern::internal {

class SegmentColumn;
struct Extent;

// Thread-safe. Making one reads nothing. `store` and `cache` outlive it.
class Segment {
 public:
  Segment(SegmentInfo info, Store& store, BlockCache& cache);
  ~Segment();

  const SegmentInfo& info() const { return info_; }

  // Null if the segment was written without it. The first call reads the footer.
  const SegmentColumn* FindColumn(ColumnId id) const;
  // Those that repeat paths of JSON columns.
  std::span<const std::unique_ptr<SegmentColumn>> PathColumns() const;

  // For Store::Prefetch.
  Store& store() const { return store_; }
  WantedPiece WantFooter() const;

  // Reads and decodes all of the file, past the cache. Throws kCorrupt, naming it.
  void Verify() const;

 private:
  friend SegmentColumn;

  std::span<const std::unique_ptr<SegmentColumn>> ColumnsFrom(ColumnId id) const;
  std::vector<std::unique_ptr<SegmentColumn>> ReadColumns() const;
  Piece PieceOf(const Extent& extent) const;
  // Verifies the checksum, then has `parse` read the bytes.
  void Read(const Extent& extent, absl::FunctionRef<void(ByteReader&)> parse) const;

  const SegmentInfo info_;
  Store& store_;
  BlockCache& cache_;

  mutable std::mutex opening_;
  mutable std::atomic<bool> open_ = false;
  mutable std::vector<std::unique_ptr<SegmentColumn>> columns_;  // By id.
};

}  // namespace quern::internal
