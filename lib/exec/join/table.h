// Finds the rows of a join's right input by their keys.
#pragma once

#include <optional>

#include "base/context.h"
#include "column/key_table.h"
#include "function/expr.h"

namespace quern::internal {

// Rows with equal keys form a chain, in their order. NULL equals NULL, so the owner leaves out the
// rows that must not match. Immutable once made.
class JoinTable {
 public:
  static constexpr uint32_t kNoRow = 0xFFFF'FFFF;
  // At most, while it is being made. It has a copy of the keys, but not of their strings.
  static size_t BytesPerRow(std::span<const ExprPtr> keys);

  // Of `rows`, which are in order, of flat vectors of `size` rows. With no keys they are one chain.
  JoinTable(const std::vector<Vector>& keys, size_t size, Rows rows, const Context& context);

  // Sets first[r] to the first row that has the keys of row r, or to kNoRow.
  void Find(std::span<const Vector> keys, size_t count, uint32_t* first) const;
  // Of each chain, in no order.
  std::vector<uint32_t> FirstRows() const;

  // Whether every chain has one row.
  bool is_unique() const { return next_.empty(); }
  // Whether following every chain to its end takes only a few steps for each row.
  bool HasShortChains() const;
  uint32_t Next(uint32_t row) const { return is_unique() ? kNoRow : next_[row]; }

 private:
  bool TryIndexDirectly(const Vector& key, Rows rows, const Context& context);
  void IndexByHash(const std::vector<Vector>& keys, Rows rows, const Context& context);
  // Puts `row` at the start of a chain.
  void Prepend(uint32_t row, uint32_t& first);
  void FindDirectly(const Vector& key, uint32_t* first) const;

  const size_t size_;
  HugeVector<uint32_t> next_;

  // The first row of each chain, and then a kNoRow. A chain's place is its key's number in
  // `numbers_` or, for dense integers, how far its key is above `least_`.
  HugeVector<uint32_t> firsts_;
  std::optional<KeyTable> numbers_;
  int64_t least_ = 0;
};

}  // namespace quern::internal
