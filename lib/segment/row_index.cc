#include "segment/row_index.h"

#include <algorithm>
#include <numeric>

namespace quern::internal {

size_t RowIndex::BytesFor(size_t rows, size_t code_count) {
  return SlabAllocator::Footprint((code_count + 1) * sizeof(uint32_t) + rows * sizeof(uint16_t));
}

RowIndex::RowIndex(simd::Codes codes, size_t rows, size_t code_count, SlabAllocator& slabs)
    : memory_(slabs.Allocate(BytesFor(rows, code_count))),
      starts_(static_cast<uint32_t*>(memory_.get())),
      positions_(reinterpret_cast<uint16_t*>(starts_ + code_count + 1)) {
  // A counting sort. Each code's cursor is the entry after its own, and ends where the next starts.
  std::fill_n(starts_, code_count + 1, 0);
  simd::WithCodes(codes, [=, next = starts_ + 1, positions = positions_](const auto* data) {
    for (size_t row = 0; row < rows; ++row) ++next[data[row]];
    std::exclusive_scan(next, next + code_count, next, uint32_t{0});
    for (size_t row = 0; row < rows; ++row)
      positions[next[data[row]]++] = static_cast<uint16_t>(row);
  });
}

}  // namespace quern::internal
