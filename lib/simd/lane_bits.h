// Turns a comparison's result into a bit for each lane, which Debian's xsimd cannot do itself.
// Only for kernel_set.h.
#pragma once

#include <cstdint>
#include <xsimd/xsimd.hpp>

namespace quern::internal::simd {

template <typename T>
static inline uint64_t LaneBits(xsimd::batch_bool<T> lanes) {
#if defined(__AVX512BW__)
  return lanes.data;
#elif defined(__AVX2__)
  const __m256i bits = lanes;
  if constexpr (sizeof(T) == 1) return static_cast<uint32_t>(_mm256_movemask_epi8(bits));
  if constexpr (sizeof(T) == 4) return _mm256_movemask_ps(_mm256_castsi256_ps(bits));
  if constexpr (sizeof(T) == 8) return _mm256_movemask_pd(_mm256_castsi256_pd(bits));
  return _mm_movemask_epi8(
      _mm_packs_epi16(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1)));
#elif defined(__SSE2__)
  const __m128i bits = lanes;
  if constexpr (sizeof(T) == 1) return _mm_movemask_epi8(bits);
  if constexpr (sizeof(T) == 4) return _mm_movemask_ps(_mm_castsi128_ps(bits));
  if constexpr (sizeof(T) == 8) return _mm_movemask_pd(_mm_castsi128_pd(bits));
  return _mm_movemask_epi8(_mm_packs_epi16(bits, _mm_setzero_si128()));
#else
  // NEON has no such instruction: give each lane its bit's weight, and add across.
  if constexpr (sizeof(T) == 1) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint8x16_t bits = vandq_u8(lanes, weights);
    return vaddv_u8(vget_low_u8(bits)) | uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
  } else if constexpr (sizeof(T) == 2) {
    return vaddvq_u16(vandq_u16(lanes, uint16x8_t{1, 2, 4, 8, 16, 32, 64, 128}));
  } else if constexpr (sizeof(T) == 4) {
    return vaddvq_u32(vandq_u32(lanes, uint32x4_t{1, 2, 4, 8}));
  } else {
    return vaddvq_u64(vandq_u64(lanes, uint64x2_t{1, 2}));
  }
#endif
}

}  // namespace quern::internal::simd
