// One column of an open segment.
#pragma once

#include "base/context.h"
#include "segment/footer.h"
#include "segment/row_index.h"
#include "segment/row_set.h"
#include "segment/segment.h"

namespace quern::internal {

class ElementIndex;
struct ThetaSample;

// A block's codes less BlockStats::low, directly addressable, and padded to a multiple of 64 rows.
struct Block {
  std::shared_ptr<const void> memory;
  size_t width = 0;

  simd::Codes codes(size_t first_row = 0) const {
    return {static_cast<const char*>(memory.get()) + first_row * width, width};
  }
};

// Thread-safe. What it reads stays in the cache, though a block on a local disk must be read twice.
class SegmentColumn {
 public:
  SegmentColumn(const Segment& segment, ColumnFooter footer);
  ~SegmentColumn();

  ColumnId id() const { return footer_.id; }
  Type type() const { return footer_.type; }
  const PathOrigin& origin() const { return footer_.origin; }
  const Coding& coding() const { return footer_.coding; }
  bool has_nulls() const { return has_nulls_; }
  // Codes are below this; the NULL code counts only if a row has it.
  uint64_t code_count() const { return coding().null_code + (has_nulls_ ? 1 : 0); }

  size_t block_count() const { return footer_.blocks.size(); }
  const BlockStats& stats(size_t block) const { return footer_.blocks[block]; }
  size_t RowsOf(size_t block) const;
  // Of a block that is not constant.
  Block ReadBlock(size_t block) const;

  // The value of each code below code_count().
  std::shared_ptr<const Vector> ReadDictionary(const Context& context) const;
  // Turns a BIGINT vector of Coding::NumberOf(code) into the values. Not for dictionaries.
  Vector ValuesOf(Vector numbers, bool may_have_nulls, const simd::Kernels& kernels) const;

  // Which blocks have which codes (footer.h); null if that is not stored.
  std::shared_ptr<const RowSet> ReadBlockIndex() const;

  // Call it for each filter on the block that an index would speed up. Null until that has
  // happened often enough, with room in the cache, to build one.
  std::shared_ptr<const RowIndex> WantRowIndex(size_t block, const simd::Kernels& kernels) const;

  // The same for a column of lists and all of its blocks, which are then indexed as they are read.
  bool WantElementIndexes() const;
  std::shared_ptr<const ElementIndex> ReadElementIndex(size_t block) const;

  // A small sketch of the numbers in its first block, or in its last full one. Not for
  // dictionaries.
  enum class End { kFirst, kLast };
  std::shared_ptr<const ThetaSample> ReadSketch(End end) const;

  // For Store::Prefetch. What is not stored has the size 0.
  WantedPiece WantBlock(size_t block) const;
  WantedPiece WantDictionary() const;
  WantedPiece WantBlockIndex() const;

  void Verify() const;

 private:
  struct BlockSlots {
    BlockCache::Slot codes;
    bool was_loaded = false;  // It belongs to whoever is loading `codes`.
    BlockCache::Slot index;
    std::atomic<uint8_t> index_wishes = 0;
  };

  BlockCache::Loaded LoadBlock(size_t block, bool on_trial) const;
  BlockCache::Loaded LoadDictionary(const Context& context) const;
  BlockCache::Loaded LoadBlockIndex() const;
  BlockCache::Loaded LoadSketch(size_t block) const;

  const Segment& segment_;
  const ColumnFooter footer_;
  const bool has_nulls_;
  mutable BlockCache::Slot dictionary_;
  mutable BlockCache::Slot block_index_;
  mutable BlockCache::Slot first_sketch_;
  mutable BlockCache::Slot last_sketch_;
  mutable std::vector<BlockSlots> blocks_;
  mutable std::vector<BlockCache::Slot> element_indexes_;
  mutable std::atomic<bool> elements_wanted_ = false;
};

}  // namespace quern::internal
