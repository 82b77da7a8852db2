// Has the compiler vectorize a plain loop, where it stands, for each instruction set. For loops
// that are too closely fitted to their callers to be kernels.
#pragma once

#include <cstddef>
#include <utility>

#include "base/instruction_set.h"

namespace quern::internal::simd {

#if defined(__x86_64__)
template <typename Loop>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,popcnt")]] auto OnAvx2(Loop loop) {
  return loop();
}

template <typename Loop>
[[gnu::flatten,
  gnu::target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl")]] auto
OnAvx512(Loop loop) {
  return loop();
}
#endif

// All that `loop` calls is compiled three times over. It should capture by value, since a store of
// bytes could change whatever it reaches by reference.
template <typename Loop>
auto Vectorized([[maybe_unused]] InstructionSet instruction_set, Loop loop) {
#if defined(__x86_64__)
  if (instruction_set == InstructionSet::kAvx512) return OnAvx512(loop);
  if (instruction_set == InstructionSet::kAvx2) return OnAvx2(loop);
#endif
  return loop();
}

// out[i] = f(in[i]).
template <typename In, typename Out, typename F>
void Transform(InstructionSet instruction_set, const In* in, size_t count, Out* out, F f) {
  Vectorized(instruction_set, [=] {
    for (size_t i = 0; i < count; ++i) out[i] = f(in[i]);
  });
}

// The least and the greatest of at least one value.
template <typename T>
std::pair<T, T> ExtremesOf(InstructionSet instruction_set, const T* values, size_t count) {
  return Vectorized(instruction_set, [=] {
    T least = values[0];
    T greatest = values[0];
    for (size_t i = 0; i < count; ++i) {
      least = values[i] < least ? values[i] : least;
      greatest = values[i] > greatest ? values[i] : greatest;
    }
    return std::pair(least, greatest);
  });
}

}  // namespace quern::internal::simd
