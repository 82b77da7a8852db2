// Sorting of hashes and measurements. Their comparisons cannot be predicted, so none of this
// branches on one. T is uint32_t, uint64_t, int64_t, or double without NaN.
#pragma once

#include <span>

namespace quern::internal {

template <typename T>
void SortNumbers(std::span<T> values);

// `out` has room for both, and overlaps neither.
template <typename T>
void MergeNumbers(std::span<const T> first, std::span<const T> second, T* out);

}  // namespace quern::internal
