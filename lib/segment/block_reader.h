// Gives a thread the codes of a segment's blocks. A block comes from the cache or, if it has not
// been admitted there, the pages that the wanted rows need are read into reused buffers.
#pragma once

#include <absl/container/inlined_vector.h>

#include "segment/segment_column.h"
#include "segment/selection.h"

namespace quern::internal {

// For one thread, and one segment at a time. BlockStats::low has been subtracted from all codes.
class BlockReader {
 public:
  explicit BlockReader(InstructionSet instruction_set)
      : instruction_set_(instruction_set), kernels_(simd::KernelsFor(instruction_set)) {}

  const simd::Kernels& kernels() const { return kernels_; }

  // The packed codes of a block that is not constant. Only the groups that hold `rows` are filled
  // in. They are valid until another block of the column is read.
  simd::PackedCodes Read(const SegmentColumn& column, const Selection& rows);

  // The code of rows[i] is codes[positions[i]], or codes[i] if `positions` is null.
  struct Unpacked {
    simd::Codes codes;
    const uint16_t* positions;
  };
  // The block must not be constant. The result of either Unpack is valid until the next call of
  // either.
  Unpacked Unpack(const SegmentColumn& column, const Selection& rows);
  // All rows of any block.
  simd::Codes Unpack(const SegmentColumn& column, size_t block);

  // Releases everything that refers to the segment.
  void Clear();

  // Whether reading the block would read nothing from the store.
  static bool IsCached(const SegmentColumn& column, size_t block) {
    return column.stats(block).is_constant() || BlockCache::Holds(column.blocks_[block]);
  }
  // For Store::Prefetch: what reading `rows` would fetch, or the page table that finding out needs.
  static void WantPages(const SegmentColumn& column, const Selection& rows, WantedPieces& pieces);
  static void WantTable(const SegmentColumn& column, const Selection& rows, WantedPieces& pieces);

 private:
  // The block of a column that was read last.
  struct OpenBlock {
    const SegmentColumn* column;
    uint32_t block;
    PageSet missing = 0;
    std::shared_ptr<const void> cached;
    std::shared_ptr<char> buffer;  // Holds the pages that were read, unless `cached` is set.
    size_t buffer_bytes = 0;
  };

  void Load(OpenBlock& open, PageSet wanted);
  char* Scratch(const SegmentColumn& column);

  const InstructionSet instruction_set_;
  const simd::Kernels& kernels_;
  absl::InlinedVector<OpenBlock, 8> open_;
  std::shared_ptr<const ReadableFile> open_file_;
  std::shared_ptr<char> scratch_;
  std::vector<uint32_t> picked_;
};

}  // namespace quern::internal
