// Finds the rows of a join's right input by their keys.
#pragma once

#include <vector>

#include "base/context.h"
#include "column/vector.h"

namespace quern::internal {

// Rows with equal keys form a chain, in their order. NULL equals NULL, so the owner leaves out the
// rows that must not match. Immutable once made.
class JoinTable {
 public:
  static constexpr uint32_t kNoRow = 0xFFFF'FFFF;
  // At most, while it is being made.
  static constexpr size_t kBytesPerRow = 48;

  // Of `rows`, which are in order, of flat vectors of `size` rows. With no keys they are one chain.
  JoinTable(std::vector<Vector> keys, size_t size, Rows rows, const Context& context);

  // Sets first[r] to the first row that has the keys of row r, or to kNoRow.
  void Find(std::span<const Vector> keys, size_t count, uint32_t* first) const;

  // Of each chain, in no order.
  std::vector<uint32_t> FirstRows() const;
  // Whether every chain has one row.
  bool is_unique() const { return next_.empty(); }
  uint32_t Next(uint32_t row) const { return is_unique() ? kNoRow : next_[row]; }

 private:
  struct Slot {
    uint32_t row = kNoRow;
    uint32_t tag = 0;
  };
  using Partition = std::vector<Slot>;

  bool TryIndexDirectly(Rows rows);
  void IndexByHash(Rows rows, const Context& context);
  void FindDirectly(const Vector& key, uint32_t* first) const;
  void FindByHash(std::span<const Vector> keys, size_t count, uint32_t* first) const;

  // A spilling join partitions by a hash's top bits, so none of these uses them.
  size_t PartitionOf(uint64_t hash) const { return hash & (partitions_.size() - 1); }
  static size_t HomeOf(uint64_t hash, const Partition& in) {
    return (hash >> 20) & (in.size() - 1);
  }
  static uint32_t TagOf(uint64_t hash) { return static_cast<uint32_t>(hash); }
  // The slot that has the keys of `row`, or the empty one where they would go.
  size_t SlotOf(std::span<const Vector> keys, size_t row, uint64_t hash) const;

  const std::vector<Vector> keys_;
  std::vector<uint32_t> next_;
  // Either the first row for each integer from `least_`, and then a kNoRow for all others,
  int64_t least_ = 0;
  std::vector<uint32_t> direct_;
  // or hash tables, which threads fill side by side.
  std::vector<Partition> partitions_;
};

}  // namespace quern::internal
