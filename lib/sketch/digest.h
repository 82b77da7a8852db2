// Values hashed as Apache DataSketches hashes them.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "simd/kernels.h"
#include "simd/murmur.h"

namespace quern::internal {

using simd::Digest;

inline constexpr uint64_t kSketchSeed = 9001;

Digest DigestOfBytes(std::string_view bytes);
Digest DigestOfWord(int64_t word);

// The word that stands for a double. Zeros of either sign have one, and so have all NaNs.
int64_t WordOfDouble(double value);

// Calls visit(i, digest) for each of `words`, which it hashes several at a time.
template <typename Visit>
void ForEachDigest(std::span<const int64_t> words, const simd::Kernels& kernels, Visit visit) {
  constexpr size_t kChunk = 256;
  std::array<uint64_t, kChunk> first;
  std::array<uint64_t, kChunk> second;
  for (size_t start = 0; start < words.size(); start += kChunk) {
    const size_t count = std::min(kChunk, words.size() - start);
    kernels.murmur(words.data() + start, count, kSketchSeed, first.data(), second.data());
    for (size_t i = 0; i < count; ++i) visit(start + i, Digest{first[i], second[i]});
  }
}

}  // namespace quern::internal
