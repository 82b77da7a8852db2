#include "function/scalars/exact.h"

#include "function/scalars/quotient.h"
#include "simd/kernels.h"

namespace quern::internal {

double ExactToDouble(Int128 value, int scale) {
  // Dividing two doubles that are exact rounds only once.
  constexpr Int128 kExactInDouble = Int128{1} << 53;
  constexpr int kExactPowerOfTen = 18;
  if (value <= kExactInDouble && value >= -kExactInDouble && scale <= kExactPowerOfTen) {
    return static_cast<double>(static_cast<int64_t>(value)) /
           static_cast<double>(static_cast<int64_t>(kPowersOfTen[scale]));
  }
  return scale == 0 ? static_cast<double>(value) : ExactQuotient(scale, 0)(value, int64_t{1});
}

Vector WidenExact(const Vector& values) {
  if (PhysicalOf(values.type()) == Physical::kWide) return values;
  const Type wide = Type::Decimal(kMaxDecimalDigits, values.type().scale());
  const size_t count = values.is_constant() ? 1 : values.size();
  Vector out = MapRows(wide, {&values, 1}, count, [](int64_t value) { return Int128{value}; });
  return values.is_constant() ? out.Repeat(0, values.size()) : out;
}

Vector NarrowExact(const Vector& wide, Type type) {
  if (PhysicalOf(type) == Physical::kWide) return wide.As(type);
  return MapRows(type, {&wide, 1}, wide.size(),
                 [](Int128 value) { return static_cast<int64_t>(value); });
}

const simd::Elementwise& ElementwiseFor(const Context& context) {
  return *simd::KernelsFor(context.instruction_set).elementwise;
}

}  // namespace quern::internal
