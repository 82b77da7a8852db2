// Moves strings of a register or less without a branch on their size. Only for kernel_set.h.
#pragma once

#include <xsimd/xsimd.hpp>

#include "base/arena.h"
#include "simd/kernels.h"

namespace quern::internal::simd {

// Writes 32 bytes: those of `text`, which has no more, and then zeros.
[[gnu::always_inline]] static inline void CopyPadded(std::string_view text, char* to) {
#if defined(__AVX512BW__)
  // A load from a null pointer is slow, even with an empty mask.
  const char* const from = text.data() == nullptr ? to : text.data();
  _mm256_storeu_epi8(to, _mm256_maskz_loadu_epi8(_bzhi_u32(~0U, text.size()), from));
#else
  std::memset(to, 0, 32);
  CopyBytes(text, to);
#endif
}

static bool PadTexts(const std::string_view* texts, size_t count, PaddedText* __restrict out) {
  bool all_fit = true;
  for (size_t i = 0; i < count; ++i) {
    const std::string_view text = texts[i];
    if (text.size() <= PaddedText::kMostBytes) [[likely]] {
      CopyPadded(text, reinterpret_cast<char*>(out + i));
      out[i].size = text.size();
    } else {
      out[i] = {.bytes = {}, .size = PaddedText::kTooLong, .tag = 0};
      all_fit = false;
    }
  }
  return all_fit;
}

static void JoinTexts(const std::string_view* texts, size_t count, char* to,
                      std::string_view* copies) {
  for (size_t i = 0; i < count; ++i) {
    const std::string_view text = texts[i];
    if (i + 32 < count) __builtin_prefetch(texts[i + 32].data());
    if (text.size() <= kJoinSlack) [[likely]] {
      CopyPadded(text, to);
    } else {
      std::memcpy(to, text.data(), text.size());
    }
    copies[i] = {to, text.size()};
    to += text.size();
  }
}

}  // namespace quern::internal::simd
