// Moves the lanes that a mask selects to the front, which xsimd cannot do. Only for kernel_set.h.
#pragma once

#include <xsimd/xsimd.hpp>

#include "simd/kernels.h"

namespace quern::internal::simd {

// For each byte, the numbers of its set bits.
struct BitNumbers {
  alignas(16) uint16_t of[256][8];
};
static constexpr BitNumbers kBitNumbers = [] {
  BitNumbers numbers{};
  for (size_t byte = 0; byte < 256; ++byte) {
    for (uint16_t bit = 0, n = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) numbers.of[byte][n++] = bit;
    }
  }
  return numbers;
}();

#if defined(__AVX2__)

static void PickCodes(Codes codes, const uint64_t* mask, size_t words, uint32_t* out) {
  WithCodes(codes, [&]<typename T>(const T* data) {
    for (size_t w = 0; w < words; ++w) {
      uint64_t bits = mask[w];
#if defined(__AVX512F__)
#pragma GCC unroll 4
      for (int part = 0; part < 4; ++part, data += 16, bits >>= 16) {
        const auto chosen = static_cast<__mmask16>(bits);
        const __m512i wide =
            sizeof(T) == 1   ? _mm512_maskz_cvtepu8_epi32(chosen, _mm_loadu_epi8(data))
            : sizeof(T) == 2 ? _mm512_maskz_cvtepu16_epi32(chosen, _mm256_loadu_epi16(data))
                             : _mm512_loadu_epi32(data);
        // Compressing straight to memory is microcoded on some processors.
        _mm512_storeu_epi32(out, _mm512_mask_compress_epi32(wide, chosen, wide));
        out += __builtin_popcount(chosen);
      }
#else
#pragma GCC unroll 8
      for (int part = 0; part < 8; ++part, data += 8, bits >>= 8) {
        const auto chosen = static_cast<uint8_t>(bits);
        const auto* half = reinterpret_cast<const __m128i*>(data);
        const __m256i wide = sizeof(T) == 1   ? _mm256_cvtepu8_epi32(_mm_loadl_epi64(half))
                             : sizeof(T) == 2 ? _mm256_cvtepu16_epi32(_mm_loadu_si128(half))
                                              : _mm256_loadu_si256(reinterpret_cast<const __m256i*>(data));
        const __m256i order = _mm256_cvtepu16_epi32(_mm_load_si128(reinterpret_cast<const __m128i*>(kBitNumbers.of[chosen])));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_permutevar8x32_epi32(wide, order));
        out += __builtin_popcount(chosen);
      }
#endif
    }
  });
}
static constexpr auto kPickCodes = PickCodes;

#else

static constexpr decltype(Kernels::pick_codes) kPickCodes = nullptr;

#endif

}  // namespace quern::internal::simd
