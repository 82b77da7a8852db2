// Some rows of one block.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::internal {

// The rows are in order.
struct Selection {
  uint32_t block = 0;
  size_t count = 0;
  const uint16_t* positions = nullptr;  // If null, they follow each other from `first` on.
  size_t first = 0;
  // If set, a bit for each row of the block. Between the first and the last position, exactly the
  // selected rows have their bit set.
  const uint64_t* mask = nullptr;
  // If set, the selection that this is a slice of. All of its pages are read at once.
  const Selection* whole = nullptr;

  size_t operator[](size_t i) const { return positions == nullptr ? first + i : positions[i]; }
  // This selection outlives the slice.
  Selection Slice(size_t start, size_t size) const {
    if (positions == nullptr) return {block, size, nullptr, first + start, nullptr, this};
    return {block, size, positions + start, 0, mask, this};
  }
};

}  // namespace quern::internal
