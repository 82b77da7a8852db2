// Hashes for tables in memory. Nothing stored depends on them.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/integer.h"

namespace quern::internal {

inline uint64_t FoldedProduct(uint64_t a, uint64_t b) {
  const UInt128 product = UInt128{a} * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

// All 64 bits of the result are usable.
inline uint64_t HashWord(uint64_t word) {
  return FoldedProduct(word ^ 0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15) * 0xd6e8feb86659fd93;
}

inline uint64_t CombineHashes(uint64_t seed, uint64_t hash) {
  return (std::rotl(seed, 23) ^ hash) * 0x9e3779b97f4a7c15;
}

inline uint64_t HashBytes(std::string_view bytes) {
  const char* p = bytes.data();
  const size_t size = bytes.size();
  if (size > 32) return Checksum(bytes);
  uint64_t a = 0;
  uint64_t b = 0;
  uint64_t seed = size;
  if (size >= 8) {
    a = LoadUnaligned<uint64_t>(p);
    b = LoadUnaligned<uint64_t>(p + size - 8);
    if (size > 16) {
      seed += FoldedProduct(LoadUnaligned<uint64_t>(p + 8) ^ 0x8bb84b93962eacc9,
                            LoadUnaligned<uint64_t>(p + size - 16) ^ 0x4b33a62ed433d4a3);
    }
  } else if (size >= 4) {
    a = LoadUnaligned<uint32_t>(p);
    b = LoadUnaligned<uint32_t>(p + size - 4);
  } else if (size > 0) {
    a = LoadUnaligned<uint8_t>(p) << 8 | LoadUnaligned<uint8_t>(p + size / 2);
    b = LoadUnaligned<uint8_t>(p + size - 1);
  }
  return HashWord(FoldedProduct(a ^ 0xa0761d6478bd642f, b ^ 0xe7037ed1a0b428db) + seed);
}

}  // namespace quern::internal
