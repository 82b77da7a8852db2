// For one block, the rows that have each code.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/slab_allocator.h"
#include "simd/kernels.h"

namespace quern::internal {

// The codes from low to high, with both.
struct CodeRange {
  uint64_t low;
  uint64_t high;
};

// Roaring's containers, a bitmap for a common code and a list of positions for a rare one, but laid
// end to end in code order: a range of codes is one run of each. It lives only in the cache,
// because building it from the codes is quicker than reading it.
class RowIndex {
 public:
  static constexpr uint64_t kMostCodes = 32768;

  // The codes are below `code_count`, and padded as a Block's are.
  RowIndex(simd::Codes codes, size_t rows, size_t code_count, const simd::Kernels& kernels,
           SlabAllocator& slabs);

  // Costs are in bytes of memory scanned. The guess takes every code as equally common.
  static size_t GuessCost(size_t rows, size_t code_count, size_t codes_wanted);
  size_t Cost(std::span<const CodeRange> ranges) const;

  // The bitmap of the rows whose code is in `ranges`: one of its own, or `scratch` filled in.
  const uint64_t* Find(std::span<const CodeRange> ranges, const simd::Kernels& kernels,
                       uint64_t* scratch) const;

  size_t bytes() const { return bytes_; }

 private:
  // The numbers of the bitmaps for `range`.
  std::pair<size_t, size_t> BitmapsOf(CodeRange range) const;

  size_t words_;
  std::vector<uint32_t> common_codes_;
  std::shared_ptr<void> memory_;
  uint64_t* bitmaps_;    // words_ for each common code.
  uint32_t* starts_;     // For each code, and one more, where its positions start.
  uint16_t* positions_;  // Of the rare codes.
  size_t bytes_;
};

}  // namespace quern::internal
