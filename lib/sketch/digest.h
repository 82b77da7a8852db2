// Values hashed as Apache DataSketches hashes them.
#pragma once

#include <string_view>

#include "simd/murmur.h"

namespace quern::internal {

using simd::Digest;

inline constexpr uint64_t kSketchSeed = 9001;

Digest DigestOfBytes(std::string_view bytes);
Digest DigestOfWord(int64_t word);

// The word that stands for a double. Zeros of either sign have one, and so have all NaNs.
int64_t WordOfDouble(double value);

}  // namespace quern::internal
