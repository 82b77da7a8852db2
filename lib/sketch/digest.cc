#include "sketch/digest.h"

#include <algorithm>
#include <cmath>

#include "base/bytes.h"

namespace quern::internal {
namespace {

// Up to eight bytes as a little-endian word, without a loop or a read past their end.
uint64_t LoadShortWord(const char* bytes, size_t size) {
  if (size >= 4) {
    return LoadUnaligned<uint32_t>(bytes) | uint64_t{LoadUnaligned<uint32_t>(bytes + size - 4)}
                                                << 8 * (size - 4);
  }
  const auto placed = [bytes](size_t i) {
    return uint64_t{LoadUnaligned<uint8_t>(bytes + i)} << 8 * i;
  };
  return size == 0 ? 0 : placed(0) | placed(size / 2) | placed(size - 1);
}

}  // namespace

Digest DigestOfBytes(std::string_view bytes) {
  uint64_t first = kSketchSeed;
  uint64_t second = kSketchSeed;
  const char* next = bytes.data();
  size_t left = bytes.size();
  for (; left >= 16; next += 16, left -= 16) {
    first ^= simd::MurmurFirst(LoadUnaligned<uint64_t>(next));
    first = (std::rotl(first, 27) + second) * 5 + 0x52dce729;
    second ^= simd::MurmurSecond(LoadUnaligned<uint64_t>(next + 8));
    second = (std::rotl(second, 31) + first) * 5 + 0x38495ab5;
  }
  first ^= simd::MurmurFirst(LoadShortWord(next, std::min<size_t>(left, 8)));
  if (left > 8) second ^= simd::MurmurSecond(LoadShortWord(next + 8, left - 8));
  return simd::MurmurFinish(first, second, bytes.size());
}

Digest DigestOfWord(int64_t word) {
  return simd::MurmurFinish(kSketchSeed ^ simd::MurmurFirst(word), kSketchSeed, sizeof(word));
}

int64_t WordOfDouble(double value) {
  return std::isnan(value) ? 0x7FF8'0000'0000'0000 : std::bit_cast<int64_t>(value + 0.0);
}

}  // namespace quern::internal
