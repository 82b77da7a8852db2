// Wide integers, and division that rounds the way time does.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::internal {

using Int128 = __int128;
using UInt128 = unsigned __int128;

// Rounds towards minus infinity. The divisor is positive.
template <typename T>
constexpr T FloorDiv(T value, T divisor) {
  return value / divisor - (value % divisor < 0);
}

template <typename T>
constexpr T FloorMod(T value, T divisor) {
  const T rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

constexpr size_t CeilDiv(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }

}  // namespace quern::internal
