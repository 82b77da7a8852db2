#include "exec/scan/integer_bits.h"

#include <algorithm>

namespace quern::internal {

struct IntegerBits::Lookup {
  Vector operator()(std::span<const Vector> args, size_t rows, const Context& /*context*/) const {
    const Vector values = args[0].Flatten();
    Vector found = Vector::Flat(TypeId::kBoolean, rows);
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t bit = values.values<int64_t>()[row] - bits->base_;
      found.mutable_values<int64_t>()[row] = bits->Has(bit < bits->limit_ ? bit : 0) ? 1 : 0;
    }
    if (values.nulls() != nullptr) std::copy_n(values.nulls(), rows, found.mutable_nulls());
    return found;
  }

  std::shared_ptr<const IntegerBits> bits;
};

ExprPtr IntegerBits::MakeCondition(ExprPtr value, std::shared_ptr<const IntegerBits> bits) {
  return MakeHostCall({.name = "in_bits", .kernel = Lookup{std::move(bits)}, .can_fail = false},
                      TypeId::kBoolean, {std::move(value)});
}

const IntegerBits* IntegerBits::OfCondition(const Expr& condition) {
  const Lookup* lookup =
      condition.is_call() ? condition.function->kernel.target<Lookup>() : nullptr;
  return lookup != nullptr && condition.args[0]->is_column() ? lookup->bits.get() : nullptr;
}

std::optional<simd::BitTest> IntegerBits::TestOf(const Coding& coding) const {
  constexpr int64_t kFar = int64_t{1} << 30;  // Keeps 32-bit sums from wrapping into the set.
  const auto offset = static_cast<int64_t>(coding.base - base_);
  if (coding.kind != Coding::Kind::kInteger || coding.step != 1 || coding.null_code > kFar ||
      offset < -kFar || offset > kFar) {
    return std::nullopt;
  }
  const int64_t null_bit = offset + static_cast<int64_t>(coding.null_code);
  return simd::BitTest{
      words_.data(), static_cast<uint32_t>(offset),
      static_cast<uint32_t>(std::clamp<int64_t>(null_bit, 0, static_cast<int64_t>(limit_)))};
}

}  // namespace quern::internal
