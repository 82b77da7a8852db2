// Putting rows that are in memory in order.
#pragma once

#include "exec/sort/sort.h"

namespace quern::internal {

// Negative if row `a_row` of `a` comes before row `b_row` of `b`, and zero if they tie.
int CompareByKey(const SortKey& key, const Vector& a, size_t a_row, const Vector& b, size_t b_row);
int CompareByKeys(std::span<const SortKey> keys, const Batch& a, size_t a_row, const Batch& b,
                  size_t b_row);

// The rows of a flat batch in order; those that tie stay as they are. Only the first `wanted` are
// put in order and returned.
std::vector<uint32_t> OrderRows(const Batch& batch, std::span<const SortKey> keys,
                                const Context& context, size_t wanted = SIZE_MAX);

struct RowRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  size_t size() const { return end - begin; }
  friend bool operator==(RowRange, RowRange) = default;
};

// Puts some ranges of `rows`, which lists each row of the batch once, in order. Within a range the
// rows ascend, and those that tie stay so. The keys' columns are flat.
void SortRanges(const Batch& batch, std::span<const SortKey> keys, std::span<const RowRange> ranges,
                std::span<uint32_t> rows, const Context& context);

// For each row, a number that is smaller only if the row comes earlier by this key.
std::vector<uint64_t> LeadingWords(const Vector& column, const SortKey& key);

// The memory that OrderRows needs for each row.
inline constexpr size_t kOrderBytesPerRow = 36;

// Adds the batch's piece as its last column. As the last key, it keeps ties in the source's order.
void AddPieceColumn(Batch& batch);

}  // namespace quern::internal
