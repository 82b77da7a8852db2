// How values are held while a query runs. Every SQL type is one of four C++ types, so that
// storing, hashing, sorting and joining are each written four times at most.
//
//   int64_t           BOOLEAN (0 or 1), TINYINT to BIGINT, DATE (days), TIMESTAMP and TIME
//                     (microseconds), DECIMAL of up to 18 digits (unscaled), and the NULL type
//   Int128            wider DECIMAL, UBIGINT, UUID (top bit flipped), INTERVAL (interval.h)
//   double            DOUBLE, and REAL (always a value that a float holds)
//   std::string_view  VARCHAR, BLOB, JSON, lists (list.h)
//
// For each type, the order of the C++ values under Compare() is SQL's order.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>

#include "base/hash.h"
#include "base/integer.h"
#include "quern/type.hpp"

namespace quern::internal {

enum class Physical : uint8_t { kInt, kWide, kFloat, kBytes };

[[gnu::always_inline]] constexpr Physical PhysicalOf(Type type) {
  const auto is_one_of = [bit = 1U << static_cast<int>(type.id())](auto... ids) {
    return (bit & (... | (1U << static_cast<int>(ids)))) != 0;
  };
  if (is_one_of(TypeId::kVarchar, TypeId::kBlob, TypeId::kJson, TypeId::kList))
    return Physical::kBytes;
  if (is_one_of(TypeId::kReal, TypeId::kDouble)) return Physical::kFloat;
  const bool is_wide =
      is_one_of(TypeId::kUBigInt, TypeId::kUuid, TypeId::kInterval) || type.precision() > 18;
  return is_wide ? Physical::kWide : Physical::kInt;
}

// Bytes for one value in a vector.
[[gnu::always_inline]] constexpr size_t WidthOf(Type type) {
  const Physical physical = PhysicalOf(type);
  return physical == Physical::kInt || physical == Physical::kFloat ? 8 : 16;
}

// Calls `visit` with a zero of the C++ type: WithPhysical(type, [&]<typename T>(T) { ... }).
template <typename Visit>
decltype(auto) WithPhysical(Type type, Visit&& visit) {
  switch (PhysicalOf(type)) {
    case Physical::kInt:
      return visit(int64_t{});
    case Physical::kWide:
      return visit(Int128{});
    case Physical::kFloat:
      return visit(double{});
    default:
      return visit(std::string_view{});
  }
}

// TINYINT to BIGINT.
constexpr bool IsInteger(Type type) {
  return type.id() >= TypeId::kTinyInt && type.id() <= TypeId::kBigInt;
}
constexpr bool IsFloat(Type type) { return PhysicalOf(type) == Physical::kFloat; }
constexpr bool IsNumber(Type type) {
  return type.id() >= TypeId::kTinyInt && type.id() <= TypeId::kDecimal;
}
// A point on the time line, which a TIME is not.
constexpr bool IsTime(Type type) { return type == TypeId::kDate || type == TypeId::kTimestamp; }

// NaN equals NaN and is greater than every number; -0.0 equals 0.0.
template <typename T>
bool Less(T a, T b) {
  if constexpr (std::is_same_v<T, double>) return a < b || (std::isnan(b) && !std::isnan(a));
  return a < b;
}

template <typename T>
bool Equal(T a, T b) {
  if constexpr (std::is_same_v<T, double>) return a == b || (std::isnan(a) && std::isnan(b));
  return a == b;
}

template <typename T>
int Compare(T a, T b) {
  if constexpr (std::is_same_v<T, std::string_view>) return a.compare(b);
  return Less(b, a) - Less(a, b);
}

// An integer that orders as the double does, except that -0.0 comes just before 0.0.
inline int64_t OrderedBits(double value) {
  const int64_t bits = std::isnan(value) ? 0x7FF8'0000'0000'0000 : std::bit_cast<int64_t>(value);
  return bits ^ static_cast<int64_t>(static_cast<uint64_t>(bits >> 63) >> 1);
}
inline double FromOrderedBits(int64_t bits) {
  return std::bit_cast<double>(bits ^ static_cast<int64_t>(static_cast<uint64_t>(bits >> 63) >> 1));
}

// Equal values have equal hashes.
inline uint64_t Hash(int64_t value) { return HashWord(value); }
inline uint64_t Hash(double value) { return HashWord(OrderedBits(value + 0.0)); }
inline uint64_t Hash(std::string_view value) { return HashBytes(value); }
inline uint64_t Hash(Int128 value) {
  return HashWord(static_cast<uint64_t>(value) + HashWord(static_cast<uint64_t>(value >> 64)));
}

}  // namespace quern::internal
