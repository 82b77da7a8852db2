// The bodies of elementwise.h, as plain loops that the compiler vectorizes. The rules of
// kernel_set.h hold here too.
#pragma once

#include "simd/elementwise.h"

namespace quern::internal::simd {

// Sets out[i] = f(left, right, flags), and returns what the calls ORed into `flags`.
template <typename T, typename Out, typename F>
static uint64_t ForEachPair(Operands<T> in, Out* __restrict out, F f) {
  uint64_t flags = 0;
  if (in.one_left) {
    const T left = in.left[0];
    for (size_t i = 0; i < in.count; ++i) out[i] = f(left, in.right[i], flags);
  } else if (in.one_right) {
    const T right = in.right[0];
    for (size_t i = 0; i < in.count; ++i) out[i] = f(in.left[i], right, flags);
  } else {
    for (size_t i = 0; i < in.count; ++i) out[i] = f(in.left[i], in.right[i], flags);
  }
  return flags;
}

static bool ComputeIntegers(Arithmetic operation, Operands<int64_t> in, int64_t* out) {
  const auto add = [](uint64_t a, uint64_t b, uint64_t& signs) {
    signs |= (a ^ (a + b)) & (b ^ (a + b));
    return static_cast<int64_t>(a + b);
  };
  const auto subtract = [](uint64_t a, uint64_t b, uint64_t& signs) {
    signs |= (a ^ b) & (a ^ (a - b));
    return static_cast<int64_t>(a - b);
  };
  // No register tells whether a product overflowed, but factors of 32 bits cannot.
  const auto multiply = [](uint64_t a, uint64_t b, uint64_t& sizes) {
    constexpr uint64_t kBias = uint64_t{1} << 31;
    sizes |= (a + kBias) | (b + kBias);
    return static_cast<int64_t>(a * b);
  };
  if (operation == Arithmetic::kAdd) return ForEachPair(in, out, add) >> 63 != 0;
  if (operation == Arithmetic::kSubtract) return ForEachPair(in, out, subtract) >> 63 != 0;
  return ForEachPair(in, out, multiply) >> 32 != 0;
}

static void ComputeFloats(Arithmetic operation, Operands<double> in, double* out) {
  if (operation == Arithmetic::kAdd) {
    ForEachPair(in, out, [](double a, double b, uint64_t&) { return a + b; });
  } else if (operation == Arithmetic::kSubtract) {
    ForEachPair(in, out, [](double a, double b, uint64_t&) { return a - b; });
  } else {
    ForEachPair(in, out, [](double a, double b, uint64_t&) { return a * b; });
  }
}

static void CompareIntegers(Relation relation, Operands<int64_t> in, int64_t* out) {
  const int64_t yes = !relation.negated;
  const int64_t no = relation.negated;
  if (relation.less) {
    ForEachPair(in, out, [=](int64_t a, int64_t b, uint64_t&) { return a < b ? yes : no; });
  } else {
    ForEachPair(in, out, [=](int64_t a, int64_t b, uint64_t&) { return a == b ? yes : no; });
  }
}

static void CompareFloats(Relation relation, Operands<double> in, int64_t* out) {
  const int64_t yes = !relation.negated;
  const int64_t no = relation.negated;
  if (relation.less) {
    ForEachPair(in, out, [=](double a, double b, uint64_t&) {
      const int64_t unless_nan = a >= b ? no : yes;
      return __builtin_isnan(a) ? no : unless_nan;
    });
  } else {
    ForEachPair(in, out, [=](double a, double b, uint64_t&) {
      const int64_t if_nan = __builtin_isnan(b) ? yes : no;
      const int64_t unless_nan = a == b ? yes : no;
      return __builtin_isnan(a) ? if_nan : unless_nan;
    });
  }
}

static void ToFloats(const int64_t* values, size_t count, double* __restrict out) {
  for (size_t i = 0; i < count; ++i) out[i] = static_cast<double>(values[i]);
}

static constexpr Elementwise kElementwiseSet = {ComputeIntegers, ComputeFloats, CompareIntegers,
                                                CompareFloats, ToFloats};

}  // namespace quern::internal::simd
