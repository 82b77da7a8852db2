// Finds the rows of one block whose codes pass some tests.
#pragma once

#include <absl/container/inlined_vector.h>

#include "exec/scan/code_set.h"

namespace quern::internal {

// The rows [from, to) of a block.
struct Stretch {
  uint32_t block;
  uint32_t from;
  uint32_t to;

  size_t rows() const { return to - from; }
};

// Some rows of a block, in order.
struct Selection {
  uint32_t block = 0;
  size_t count = 0;
  const uint16_t* positions = nullptr;  // If null, they follow each other from `first` on.
  size_t first = 0;
  // If set, a bit for each row of the block: between the first and last position, just theirs.
  const uint64_t* mask = nullptr;

  size_t operator[](size_t i) const { return positions == nullptr ? first + i : positions[i]; }
  Selection Slice(size_t start, size_t size) const {
    if (positions == nullptr) return {block, size, nullptr, first + start};
    return {block, size, positions + start, 0, mask};
  }
};

// For one thread. It starts with bit masks, from the codes or an index, and turns to probing single
// rows once so few are left that this touches less memory.
class Selector {
 public:
  Selector(const simd::Kernels& kernels, bool use_indexes)
      : kernels_(kernels), use_indexes_(use_indexes) {}

  // The rows that pass all of `tests` and are not `deleted` (numbered in their segment). They are
  // valid until the next call. `among` may be a mask of the block's rows to choose from.
  Selection Select(Stretch stretch, std::span<const CodeSet* const> tests, Rows deleted,
                   const uint64_t* among = nullptr);

 private:
  // A test, fitted to the block.
  struct Step {
    const CodeSet* set;
    absl::InlinedVector<CodeRange, 2> ranges;  // Less the block's lowest code. Empty if many.
    double share;                              // Of rows that pass, if all codes are as common.
    std::shared_ptr<const RowIndex> index;
    size_t cost;  // Of making its mask, in bytes scanned.
  };

  Step Fit(const CodeSet& set) const;
  void Mask(const Step& step, simd::Combine combine);
  size_t Probe(const Step& step, size_t count);

  const simd::Kernels& kernels_;
  const bool use_indexes_;

  Stretch stretch_{};
  size_t first_word_ = 0;
  size_t words_ = 0;

  struct Room {
    alignas(64) uint64_t mask[kBlockRows / 64];
    alignas(64) uint64_t scratch[kBlockRows / 64];
    uint16_t positions[kBlockRows + simd::kPositionSlack];
  };
  std::unique_ptr<Room> room_;
};

}  // namespace quern::internal
