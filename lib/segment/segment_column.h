// One column of an open segment.
#pragma once

#include "segment/dictionary.h"

namespace quern::internal {

class BlockReader;
class ElementIndex;
class RowIndex;
struct ThetaSample;

// Thread-safe. Its blocks are read through a BlockReader.
class SegmentColumn {
 public:
  // `file` outlives it.
  SegmentColumn(const SegmentFile& file, ColumnFooter footer);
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
  // Which rows may have which codes. Null if that is not stored.
  const SkipIndex* skip_index() const;

  // Null unless its coding has one.
  const Dictionary* dictionary() const { return dictionary_ ? &*dictionary_ : nullptr; }
  // The value of each code below code_count(). It stays in the cache.
  std::shared_ptr<const Vector> ReadAllValues(const Context& context) const;
  // The same in pieces, until `visit` returns false, which takes little memory.
  void ForEachValue(const Context& context, absl::FunctionRef<bool(const Vector&)> visit) const;
  // Turns a BIGINT vector of Coding::NumberOf(code) into the values. Not for dictionaries.
  Vector ValuesOf(Vector numbers, bool may_have_nulls, InstructionSet instruction_set) const;

  // Null unless the block's index is in the cache.
  std::shared_ptr<const RowIndex> FindRowIndex(size_t block) const;
  // Call it for each filter on the block that an index would have sped up many times over. It
  // builds one once that has happened often enough, if the cache has room to spare.
  void WantRowIndex(size_t block, BlockReader& blocks) const;

  // For a column of lists. Call it for each filter that element indexes would speed up. It returns
  // true from the second such call on, if the cache has room; blocks are then indexed as they are
  // read.
  bool WantElementIndexes() const;
  std::shared_ptr<const ElementIndex> ReadElementIndex(size_t block, BlockReader& blocks) const;

  // A small sketch of the numbers in its first block, or in its last full one. Not for
  // dictionaries.
  enum class End { kFirst, kLast };
  std::shared_ptr<const ThetaSample> ReadSketch(End end) const;

  const PageReader& pages() const { return pages_; }

  // Reads and decodes all of the column, bypassing the cache.
  void Verify() const;

 private:
  friend BlockReader;

  // The memory that a block that is not constant takes.
  size_t BytesOf(size_t block) const;
  // Gives the rows of these pages their places in `out`, as codes of BlockStats::bits().
  void LoadPages(size_t block, PageSet pages, InstructionSet instruction_set, char* out) const;
  BlockCache::Loaded LoadNumbers() const;
  BlockCache::Loaded LoadSketch(size_t block) const;

  const SegmentFile& file_;
  const ColumnFooter footer_;
  const bool has_nulls_;
  const PageReader pages_;
  std::optional<SkipIndex> skip_index_;
  std::optional<Dictionary> dictionary_;
  mutable BlockCache::Slot numbers_;
  mutable BlockCache::Slot first_sketch_;
  mutable BlockCache::Slot last_sketch_;
  mutable std::vector<BlockCache::Slot> blocks_;
  mutable std::vector<BlockCache::Slot> row_indexes_;
  mutable std::vector<BlockCache::Slot> element_indexes_;
  mutable std::atomic<bool> elements_wanted_ = false;
};

}  // namespace quern::internal
