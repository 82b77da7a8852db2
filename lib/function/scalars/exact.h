// Reading and converting the values of exact number types, whichever their physical type.
#pragma once

#include "column/number.h"
#include "function/scalars/map_rows.h"
#include "simd/elementwise.h"

namespace quern::internal {

// The physical value. Not NULL.
inline Int128 ExactValueOf(const Datum& value) {
  return PhysicalOf(value.type()) == Physical::kWide ? value.as<Int128>() : value.as<int64_t>();
}

// The type's physical type holds `value`.
inline Datum ExactDatum(Type type, Int128 value) {
  return PhysicalOf(type) == Physical::kWide ? Datum::Of(type, value)
                                             : Datum::Of(type, static_cast<int64_t>(value));
}

// The nearest double.
double ExactToDouble(Int128 value, int scale);

// Calls `visit` with a zero of the type's physical type, int64_t or Int128.
template <typename Visit>
auto WithExact(Type type, Visit visit) {
  return PhysicalOf(type) == Physical::kWide ? visit(Int128{}) : visit(int64_t{});
}

// The same numbers as Int128, and back as a type whose physical type holds them.
Vector WidenExact(const Vector& values);
Vector NarrowExact(const Vector& wide, Type type);

// Of two arguments that are each flat or constant.
template <typename T>
simd::Operands<T> OperandsOf(const Vector& left, const Vector& right) {
  return {left.values<T>(), right.values<T>(), left.is_constant(), right.is_constant(),
          left.size()};
}

const simd::Elementwise& ElementwiseFor(const Context& context);

}  // namespace quern::internal
