// For one block, the rows that have each code.
#pragma once

#include <memory>
#include <span>

#include "base/slab_allocator.h"
#include "segment/coding.h"
#include "simd/kernels.h"

namespace quern::internal {

// The rows' positions in the order of their codes, so a range of codes is one run of them. It lives
// only in the cache, because building it from the codes is quicker than reading it.
class RowIndex {
 public:
  static constexpr uint64_t kMostCodes = 32768;
  static size_t BytesFor(size_t rows, size_t code_count);

  // The codes are below `code_count`.
  RowIndex(simd::Codes codes, size_t rows, size_t code_count, SlabAllocator& slabs);

  // The rows of these codes. They are in order only for each code.
  std::span<const uint16_t> RowsOf(CodeRange codes) const {
    return {positions_ + starts_[codes.low], positions_ + starts_[codes.high + 1]};
  }

 private:
  std::shared_ptr<void> memory_;
  uint32_t* starts_;  // For each code, and one more, where its positions start.
  uint16_t* positions_;
};

}  // namespace quern::internal
