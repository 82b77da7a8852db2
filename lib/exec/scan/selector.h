// Finds the rows of one block whose codes pass some tests.
#pragma once

#include <absl/container/inlined_vector.h>

#include "exec/scan/code_set.h"
#include "segment/block_reader.h"

namespace quern::internal {

// The rows [from, to) of a block.
struct BlockRange {
  uint32_t block;
  uint32_t from;
  uint32_t to;

  size_t rows() const { return to - from; }
  Selection all() const { return {block, rows(), nullptr, from}; }
};

// For one thread. It starts with bit masks, from the packed codes or a RowIndex, and turns to
// probing single rows once so few are left that this takes less time.
class Selector {
 public:
  // `blocks` outlives it.
  Selector(BlockReader& blocks, bool use_indexes)
      : blocks_(blocks), kernels_(blocks.kernels()), use_indexes_(use_indexes) {}

  BlockReader& blocks() const { return blocks_; }

  // The rows that pass all of `tests` and are not `deleted` (numbered in their segment). They are
  // valid until the next call. `among` may be a mask of the block's rows to choose from.
  Selection Select(BlockRange range, std::span<const CodeSet* const> tests, Rows deleted,
                   const uint64_t* among = nullptr);

  // Joins to `mask`, which has kBlockRows bits, whether each row of the range is in the set. Bits
  // outside the range become arbitrary. Some of the block's rows are in the set, which can be
  // masked.
  void CombineMask(const CodeSet& set, BlockRange range, simd::Combine combine, uint64_t* mask);

 private:
  // A test, fitted to the block.
  struct Step {
    const CodeSet* set;
    absl::InlinedVector<CodeRange, 2> ranges;  // Less the block's lowest code. Empty if many.
    double share;                              // CodeSet::ShareOf.
    size_t cost;  // Of making its mask, in bytes scanned. SIZE_MAX if it can only be probed.
  };

  void SetRange(BlockRange range);
  Step Fit(const CodeSet& set) const;
  void Order(std::span<Step> steps) const;
  void MaskFirst(const Step& step);
  bool MaskByIndex(const Step& step);
  void Mask(const Step& step, simd::Combine combine);
  void MaskByLookup(const CodeSet& set, simd::PackedCodes codes, uint64_t* mask);
  size_t Probe(const Step& step, size_t count);

  BlockReader& blocks_;
  const simd::Kernels& kernels_;
  const bool use_indexes_;

  BlockRange range_{};
  // The mask covers the whole groups that the range meets.
  size_t first_word_ = 0;
  size_t words_ = 0;

  struct Buffers {
    alignas(64) uint64_t mask[kBlockRows / 64];
    alignas(64) uint64_t of_step[kBlockRows / 64];
    alignas(64) uint64_t of_range[kBlockRows / 64];
    alignas(64) uint64_t codes[4 * simd::kGroupRows];
    uint16_t positions[kBlockRows + simd::kPositionSlack];
  };
  std::unique_ptr<Buffers> buffers_;
};

}  // namespace quern::internal
