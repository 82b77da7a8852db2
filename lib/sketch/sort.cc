#include "sketch/sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <memory>

namespace quern::internal {
namespace {

// Swaps with bit masks, since compilers turn a minimum and a maximum into a branch.
template <typename T>
[[gnu::always_inline]] inline void OrderPair(T& a, T& b) {
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  const Bits change = (std::bit_cast<Bits>(a) ^ std::bit_cast<Bits>(b)) & -Bits{b < a};
  a = std::bit_cast<T>(std::bit_cast<Bits>(a) ^ change);
  b = std::bit_cast<T>(std::bit_cast<Bits>(b) ^ change);
}

// Batcher's network.
template <typename T>
void SortEight(T* values) {
  constexpr uint8_t kPairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                                     {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                                     {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
#pragma GCC unroll 19
  for (const auto& pair : kPairs) OrderPair(values[pair[0]], values[pair[1]]);
}

template <typename T>
void SortFewerThanEight(std::span<T> values) {
  if (values.size() < 2) return;
  using Limits = std::numeric_limits<T>;
  std::array<T, 8> padded;
  padded.fill(Limits::has_infinity ? Limits::infinity() : Limits::max());
  std::copy(values.begin(), values.end(), padded.begin());
  SortEight(padded.data());
  std::copy_n(padded.begin(), values.size(), values.begin());
}

}  // namespace

// Merges from both ends at once, as two independent chains of work. Neither end can exhaust an
// input in as many steps as the shorter input has values.
template <typename T>
void MergeNumbers(std::span<const T> first, std::span<const T> second, T* out) {
  const T* a = first.data();
  const T* b = second.data();
  const T* a_end = a + first.size();
  const T* b_end = b + second.size();
  T* out_end = out + first.size() + second.size();
  while (a < a_end && b < b_end) {
    for (ptrdiff_t steps = std::min(a_end - a, b_end - b); steps > 0; --steps) {
      const bool b_first = *b < *a;
      *out++ = b_first ? *b : *a;
      a += !b_first;
      b += b_first;
      const bool a_last = a_end[-1] > b_end[-1];
      *--out_end = a_last ? a_end[-1] : b_end[-1];
      a_end -= a_last;
      b_end -= !a_last;
    }
  }
  std::copy(b, b_end, std::copy(a, a_end, out));
}

template <typename T>
void SortNumbers(std::span<T> values) {
  const size_t size = values.size();
  const size_t whole = size / 8 * 8;
  for (size_t i = 0; i < whole; i += 8) SortEight(&values[i]);
  SortFewerThanEight(values.subspan(whole));
  if (size <= 8) return;

  const auto spare = std::make_unique_for_overwrite<T[]>(size);
  T* from = values.data();
  T* to = spare.get();
  for (size_t run = 8; run < size; run *= 2, std::swap(from, to)) {
    for (size_t i = 0; i < size; i += 2 * run) {
      const T* middle = from + std::min(i + run, size);
      MergeNumbers<T>({from + i, middle}, {middle, from + std::min(i + 2 * run, size)}, to + i);
    }
  }
  if (from != values.data()) std::copy_n(from, size, values.data());
}

template void SortNumbers(std::span<uint32_t>);
template void SortNumbers(std::span<uint64_t>);
template void SortNumbers(std::span<int64_t>);
template void SortNumbers(std::span<double>);
template void MergeNumbers(std::span<const double>, std::span<const double>, double*);

}  // namespace quern::internal
