// What an exact quantile is, whoever finds the values.
#pragma once

#include <algorithm>

#include "column/interval.h"
#include "column/physical.h"
#include "sketch/distribution.h"

namespace quern::internal {

inline double Interpolate(double low, double high, double part) {
  if (low == high) return low;
  return std::isfinite(high - low) ? low + (high - low) * part : low * (1 - part) + high * part;
}

inline int64_t Interpolate(int64_t low, int64_t high, double part) {
  const auto distance = static_cast<double>(Int128{high} - low);
  return static_cast<int64_t>(
      std::min<Int128>(high, low + static_cast<Int128>(std::round(distance * part))));
}

// Of two intervals, by their lengths.
inline Int128 Interpolate(Int128 low, Int128 high, double part) {
  if (low == high) return low;
  const int64_t length = Interpolate(IntervalLength(low), IntervalLength(high), part);
  return PackInterval(0, length / kMicrosPerDay, length % kMicrosPerDay).value_or(low);
}

// Of `count` values, at least one. nth(i) gives the one that has i before it in order.
template <typename Nth>
auto ExactQuantile(size_t count, double fraction, bool interpolates, Nth nth) {
  using T = decltype(nth(0));
  if constexpr (!std::is_same_v<T, std::string_view>) {
    if (interpolates) {
      const double position = fraction * static_cast<double>(count - 1);
      const double part = position - std::floor(position);
      const T low = nth(static_cast<size_t>(position));
      return part == 0 ? low : Interpolate(low, nth(static_cast<size_t>(position) + 1), part);
    }
  }
  return nth(PositionOfQuantile(fraction, count));
}

}  // namespace quern::internal
