// The kernels' bodies. Each instruction set's source includes this once, with its own compiler
// flags. All of it has internal linkage, and it calls no templates of the standard library: the
// linker would keep one copy of those for all instruction sets.
#pragma once

#define XXH_INLINE_ALL
#if defined(__AVX512F__)
#define XXH_VECTOR XXH_AVX2  // GCC 12 warns of its own intrinsics in xxHash's AVX-512 code.
#endif
#include <xxhash.h>

#include <cstring>

#include "simd/elementwise_set.h"
#include "simd/kernels.h"
#include "simd/lane_bits.h"
#include "simd/murmur.h"
#include "simd/packing_set.h"
#include "simd/pick_codes.h"
#include "simd/short_text.h"

namespace quern::internal::simd {

// Sets each word of the mask from word_at(w).
template <typename WordAt>
static void CombineWords(size_t words, Combine combine, uint64_t* __restrict mask, WordAt word_at) {
  if (combine == Combine::kAssign) {
    for (size_t w = 0; w < words; ++w) mask[w] = word_at(w);
  } else if (combine == Combine::kAnd) {
    for (size_t w = 0; w < words; ++w) mask[w] &= word_at(w);
  } else {
    for (size_t w = 0; w < words; ++w) mask[w] |= word_at(w);
  }
}

static void MaskMembers(Codes codes, size_t words, const uint8_t* member, uint64_t* mask) {
  WithCodes(codes, [&](const auto* data) {
    CombineWords(words, Combine::kAssign, mask, [&](size_t w) {
      uint64_t bits = 0;
#pragma GCC unroll 64
      for (size_t i = 0; i < 64; ++i) bits |= uint64_t{member[data[64 * w + i]]} << i;
      return bits;
    });
  });
}

static void MaskBits(Codes codes, size_t words, BitTest test, uint64_t* mask) {
  using Lanes = xsimd::batch<uint32_t>;
  WithCodes(codes, [&](const auto* data) {
    CombineWords(words, Combine::kAssign, mask, [=](size_t w) {
      alignas(64) uint32_t passes[64];
#pragma GCC ivdep
      for (size_t i = 0; i < 64; ++i) passes[i] = test(static_cast<uint32_t>(data[64 * w + i]));
      uint64_t bits = 0;
      for (size_t lane = 0; lane < 64; lane += Lanes::size) {
        bits |= LaneBits<uint32_t>(Lanes::load_aligned(passes + lane) == Lanes(1)) << lane;
      }
      return bits;
    });
  });
}

static void CombineMasks(const uint64_t* __restrict other, size_t words, Combine combine,
                         uint64_t* mask) {
  CombineWords(words, combine, mask, [other](size_t w) { return other[w]; });
}

static size_t CountBits(const uint64_t* mask, size_t words) {
  size_t count = 0;
#pragma GCC unroll 4
  for (size_t w = 0; w < words; ++w) count += __builtin_popcountll(mask[w]);
  return count;
}

// Visits only the words that have a bit set. For each it writes kBlind positions unconditionally,
// so that the only branch is for the rare word that has more.
template <int kBlind>
static void ListSparsePositions(const uint64_t* mask, size_t words, size_t first, uint16_t* out) {
  using Lanes = xsimd::batch<uint64_t>;
  constexpr uint64_t kTopBit = uint64_t{1} << 63;
  for (size_t start = 0; start < words; start += 64) {
    uint64_t filled = 0;
    if (words - start >= 64) {
#pragma GCC unroll 32
      for (size_t w = 0; w < 64; w += Lanes::size) {
        filled |= LaneBits<uint64_t>(Lanes::load_unaligned(mask + start + w) == Lanes(uint64_t{0}))
                  << w;
      }
      filled = ~filled;
    } else {
      for (size_t w = 0; start + w < words; ++w) filled |= uint64_t{mask[start + w] != 0} << w;
    }
    for (; filled != 0; filled &= filled - 1) {
      const size_t w = start + __builtin_ctzll(filled);
      uint64_t bits = mask[w];
      uint16_t* next = out;
      out += __builtin_popcountll(bits);
      do {
#pragma GCC unroll 8
        for (int i = 0; i < kBlind; ++i, bits &= bits - 1) {
          *next++ = static_cast<uint16_t>(first + 64 * w + __builtin_ctzll(bits | kTopBit));
        }
      } while (bits != 0);
    }
  }
}

static void ListPositions(const uint64_t* mask, size_t words, size_t count, size_t first,
                          uint16_t* out) {
  if (16 * count <= words) return ListSparsePositions<1>(mask, words, first, out);
  if (3 * count <= words) return ListSparsePositions<2>(mask, words, first, out);
  if (4 * count <= 3 * words) return ListSparsePositions<3>(mask, words, first, out);
  if (2 * count <= 3 * words) return ListSparsePositions<4>(mask, words, first, out);
  if (count <= 3 * words) return ListSparsePositions<6>(mask, words, first, out);
  using Eight = uint16_t __attribute__((vector_size(16)));
  Eight base = Eight{} + static_cast<uint16_t>(first);
  const auto* bytes = reinterpret_cast<const uint8_t*>(mask);
#pragma GCC unroll 8
  for (size_t b = 0; b < 8 * words; ++b, base += 8) {
    const uint8_t byte = bytes[b];
    Eight numbers;
    std::memcpy(&numbers, kBitNumbers.of[byte], sizeof(numbers));
    numbers += base;
    std::memcpy(out, &numbers, sizeof(numbers));
    out += __builtin_popcount(byte);
  }
}

template <typename Out, typename Convert>
static void ConvertCodes(Codes codes, const uint16_t* __restrict positions, size_t count,
                         Out* __restrict out, Convert convert) {
  WithCodes(codes, [=](const auto* __restrict data) {
    if (positions == nullptr) {
      for (size_t i = 0; i < count; ++i) out[i] = static_cast<Out>(convert(data[i]));
    } else {
#pragma GCC unroll 4
      for (size_t i = 0; i < count; ++i) out[i] = static_cast<Out>(convert(data[positions[i]]));
    }
  });
}

static void Decode(Codes codes, const uint16_t* positions, size_t count, uint64_t base,
                   uint64_t step, int64_t* out) {
  if (step == 1) {
    ConvertCodes(codes, positions, count, out, [=](uint64_t code) { return base + code; });
  } else {
    ConvertCodes(codes, positions, count, out, [=](uint64_t code) { return base + step * code; });
  }
}

static void DecodeCodes(Codes codes, const uint16_t* positions, size_t count, uint32_t base,
                        uint32_t* out) {
  ConvertCodes(codes, positions, count, out, [=](uint32_t code) { return base + code; });
}

static void ScaleCodes(Codes codes, const uint16_t* positions, size_t count, double factor,
                       double offset, uint32_t* out) {
  ConvertCodes(codes, positions, count, out, [=](auto code) {
    return static_cast<int32_t>(static_cast<double>(code) * factor + offset);
  });
}

static void Unscale(const int64_t* values, size_t count, double divisor, double* out) {
  // Before AVX-512 nothing converts 64-bit integers. Added to the bits of 1.5 * 2^52, a small one
  // lands in the mantissa.
  constexpr double kMagic = 0x1.8p52;
  constexpr uint64_t kMagicBits = 0x4338'0000'0000'0000;
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i) {
    uint64_t bits;
    std::memcpy(&bits, values + i, sizeof(bits));
    out[i] = (__builtin_bit_cast(double, bits + kMagicBits) - kMagic) / divisor;
  }
}

static bool FlagEqual(const int64_t* __restrict values, size_t count, int64_t wanted,
                      uint8_t* __restrict flags) {
  uint8_t any = 0;
  for (size_t i = 0; i < count; ++i) any |= flags[i] = values[i] == wanted;
  return any != 0;
}

static void AddDigit(const uint32_t* slots, const uint32_t* digits, size_t count, uint32_t radix,
                     uint32_t* out) {
#pragma GCC ivdep
  for (size_t i = 0; i < count; ++i) out[i] = slots[i] * radix + digits[i];
}

static uint32_t LookUp(const uint32_t* __restrict slots, size_t count,
                       const uint32_t* __restrict table, uint32_t* __restrict out) {
#pragma GCC unroll 8
  for (size_t i = 0; i < count; ++i) out[i] = table[slots[i]];
  uint32_t greatest = 0;
  for (size_t i = 0; i < count; ++i) greatest = out[i] > greatest ? out[i] : greatest;
  return greatest;
}

// Adds the halves of each value apart, after a bias that makes it unsigned, so no lane overflows.
static Int128 Sum(const int64_t* values, size_t count) {
  constexpr uint64_t kBias = uint64_t{1} << 63;
  uint64_t low = 0;
  uint64_t high = 0;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t biased = static_cast<uint64_t>(values[i]) ^ kBias;
    low += biased & 0xFFFF'FFFF;
    high += biased >> 32;
  }
  return (Int128{high} << 32) + low - Int128{kBias} * count;
}

static double SumFloats(const double* values, size_t count) {
  constexpr size_t kLanes = 16;
  double lanes[kLanes] = {};
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += values[i + lane];
  }
  double sum = 0;
  for (const double lane : lanes) sum += lane;
  for (; i < count; ++i) sum += values[i];
  return sum;
}

static size_t FindBytes(const char* text, size_t size, const char* wanted, uint32_t* positions) {
  using Lanes = xsimd::batch<uint8_t>;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text);
  const auto spread = [&](int i) { return Lanes(static_cast<uint8_t>(wanted[i])); };
  const Lanes sought[] = {spread(0), spread(1), spread(2), spread(3)};
  uint32_t* out = positions;
  for (size_t at = 0; at < size; at += 64) {
    uint64_t bits = 0;
    for (size_t lane = 0; lane < 64; lane += Lanes::size) {
      const Lanes loaded = Lanes::load_unaligned(bytes + at + lane);
      for (const Lanes& one : sought) bits |= LaneBits<uint8_t>(loaded == one) << lane;
    }
    if (size - at < 64) bits &= (uint64_t{1} << (size - at)) - 1;
    uint32_t* const end = out + __builtin_popcountll(bits);
    // Writing too many is cheaper than a branch on each bit.
    do {
#pragma GCC unroll 12
      for (int i = 0; i < 12; ++i, bits &= bits - 1) {
        *out++ = static_cast<uint32_t>(at) + __builtin_ctzll(bits | uint64_t{1} << 63);
      }
    } while (bits != 0);
    out = end;
  }
  return out - positions;
}

static size_t FindPair(const char* text, size_t size, char first, char last, size_t distance) {
  using Lanes = xsimd::batch<uint8_t>;
  const auto bits_at = [bytes = reinterpret_cast<const uint8_t*>(text)](size_t at, char wanted) {
    return LaneBits<uint8_t>(Lanes::load_unaligned(bytes + at) ==
                             Lanes(static_cast<uint8_t>(wanted)));
  };
  size_t at = 0;
  for (; at + distance + Lanes::size <= size; at += Lanes::size) {
    const uint64_t bits = bits_at(at, first) & bits_at(at + distance, last);
    if (bits != 0) return at + __builtin_ctzll(bits);
  }
  for (; at + distance < size; ++at) {
    if (text[at] == first && text[at + distance] == last) return at;
  }
  return size;
}

static size_t CountByte(const char* text, size_t size, char wanted) {
  using Lanes = xsimd::batch<uint8_t>;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text);
  const Lanes sought(static_cast<uint8_t>(wanted));
  size_t count = 0;
  size_t at = 0;
  for (; at + Lanes::size <= size; at += Lanes::size) {
    count += __builtin_popcountll(LaneBits<uint8_t>(Lanes::load_unaligned(bytes + at) == sought));
  }
  for (; at < size; ++at) count += text[at] == wanted;
  return count;
}

static void Murmur(const int64_t* __restrict words, size_t count, uint64_t seed,
                   uint64_t* __restrict first, uint64_t* __restrict second) {
  for (size_t i = 0; i < count; ++i) {
    const Digest digest = MurmurFinish(seed ^ MurmurFirst(words[i]), seed, sizeof(int64_t));
    first[i] = digest.first;
    second[i] = digest.second;
  }
}

static uint64_t Xxh3(const char* bytes, size_t size) { return XXH3_64bits(bytes, size); }

static constexpr Kernels kKernelSet = {
    .packing = &kPackingSet,
    .mask_members = MaskMembers,
    .mask_bits = MaskBits,
    .combine_masks = CombineMasks,
    .count_bits = CountBits,
    .list_positions = ListPositions,
    .pick_codes = kPickCodes,
    .decode = Decode,
    .decode_codes = DecodeCodes,
    .scale_codes = ScaleCodes,
    .unscale = Unscale,
    .flag_equal = FlagEqual,
    .add_digit = AddDigit,
    .look_up = LookUp,
    .sum = Sum,
    .sum_floats = SumFloats,
    .elementwise = &kElementwiseSet,
    .find_bytes = FindBytes,
    .find_pair = FindPair,
    .count_byte = CountByte,
    .pad_texts = PadTexts,
    .join_texts = JoinTexts,
    .murmur = Murmur,
    .checksum = Xxh3,
};

}  // namespace quern::internal::simd
