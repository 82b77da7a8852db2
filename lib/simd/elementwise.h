// Arithmetic and comparisons of two arrays, position by position.
#pragma once

#include <cstddef>
#include <cstdint>

namespace quern::internal::simd {

// At most one of the two is a single value that stands for all positions.
template <typename T>
struct Operands {
  const T* left;
  const T* right;
  bool one_left;
  bool one_right;
  size_t count;
};

enum class Arithmetic { kAdd, kSubtract, kMultiply };

struct Relation {
  bool less;  // Otherwise equal.
  bool negated;
};

struct Elementwise {
  // Wraps around. Returns true if a result may have, and false if none did.
  bool (*compute_integers)(Arithmetic operation, Operands<int64_t> in, int64_t* out);
  void (*compute_floats)(Arithmetic operation, Operands<double> in, double* out);
  // Both write 0 or 1. NaN equals NaN and is greater than every number.
  void (*compare_integers)(Relation relation, Operands<int64_t> in, int64_t* out);
  void (*compare_floats)(Relation relation, Operands<double> in, int64_t* out);
  void (*to_floats)(const int64_t* values, size_t count, double* out);
};

}  // namespace quern::internal::simd
