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

// The memory that OrderRows needs for each row.
inline constexpr size_t kOrderBytesPerRow = 36;

// Adds the batch's piece as its last column. As the last key, it keeps ties in the source's order.
void AddPieceColumn(Batch& batch);

}  // namespace quern::internal
