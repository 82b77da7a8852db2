// The steps of MurmurHash3 (x64, 128 bits), which the formats of sketches prescribe. They have
// internal linkage, as kernel_set.h requires.
#pragma once

#include <cstdint>

namespace quern::internal::simd {

struct Digest {
  uint64_t first;
  uint64_t second;
};

inline constexpr uint64_t kMurmurA = 0x87c37b91114253d5;
inline constexpr uint64_t kMurmurB = 0x4cf5ad432745937f;

[[gnu::always_inline]] static inline uint64_t MurmurRotate(uint64_t word, int bits) {
  return word << bits | word >> (64 - bits);
}

// What the first and the second word of a 16-byte block contribute.
[[gnu::always_inline]] static inline uint64_t MurmurFirst(uint64_t word) {
  return MurmurRotate(word * kMurmurA, 31) * kMurmurB;
}
[[gnu::always_inline]] static inline uint64_t MurmurSecond(uint64_t word) {
  return MurmurRotate(word * kMurmurB, 33) * kMurmurA;
}

[[gnu::always_inline]] static inline uint64_t MurmurAvalanche(uint64_t word) {
  word = (word ^ word >> 33) * 0xff51afd7ed558ccd;
  word = (word ^ word >> 33) * 0xc4ceb9fe1a85ec53;
  return word ^ word >> 33;
}

[[gnu::always_inline]] static inline Digest MurmurFinish(uint64_t first, uint64_t second,
                                                         uint64_t size) {
  const uint64_t sum = (first ^ size) + (second ^ size);
  first = MurmurAvalanche(sum);
  second = MurmurAvalanche(sum + (second ^ size));
  return {first + second, first + 2 * second};
}

}  // namespace quern::internal::simd
