// A hash index over rows that are all known beforehand.
#pragma once

#include <vector>

#include "column/vector.h"

namespace quern::internal {

// Immutable, and so thread-safe. NULL equals NULL.
class KeyIndex {
 public:
  // The most that the index adds to each row, even while it is being built.
  static constexpr size_t kBytesPerRow = 24;

  // `keys` has at least one column.
  explicit KeyIndex(std::vector<Vector> keys);

  // The number of indexed rows.
  uint32_t size() const { return static_cast<uint32_t>(keys_.front().size()); }

  // For each row of `wanted`, the first indexed row that equals it, or size() if there is none.
  std::vector<uint32_t> Find(std::span<const Vector> wanted) const;

 private:
  struct Slot {
    uint32_t row;  // size() in an empty slot.
    uint32_t tag;  // The low half of the row's hash.
  };

  // The slot that holds this row of `wanted`, or else the empty slot where it would go.
  size_t SlotOf(std::span<const Vector> wanted, size_t row, uint64_t hash) const;

  std::vector<Vector> keys_;
  std::vector<Slot> slots_;
};

}  // namespace quern::internal
