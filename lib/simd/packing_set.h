// The bodies of the Packing kernels. Only for kernel_set.h, whose rules hold here too.
#pragma once

#include <type_traits>
#include <xsimd/xsimd.hpp>

#include "simd/fetch_ahead.h"
#include "simd/kernels.h"
#include "simd/lane_bits.h"
#include "simd/packed_codes.h"

namespace quern::internal::simd {

template <int kBits>
using LaneOf = std::conditional_t<kBits <= 8, uint8_t, uint16_t>;

// A register as the compiler's own vector type, which unlike xsimd's has quick shifts of bytes.
template <typename T, size_t kBytes = sizeof(xsimd::batch<uint8_t>)>
struct RegisterOf {
  typedef T Type __attribute__((vector_size(kBytes)));
};

template <typename Register>
static inline Register LoadRegister(const void* from) {
  Register loaded;
  std::memcpy(&loaded, from, sizeof(loaded));
  return loaded;
}

// Calls visit.operator()<bits>(), so that every shift of an interleaved kernel is a constant.
template <int kBits = 1, typename Visit>
static inline void WithInterleavedBits(int bits, Visit visit) {
  if (bits == kBits) return visit.template operator()<kBits>();
  if constexpr (kBits < kMostInterleavedBits) WithInterleavedBits<kBits + 1>(bits, visit);
}

// Calls visit(row, stripe, shift) for each register of a group's rows. Their codes start `shift`
// bits into the lanes that are `stripe` bytes into the group.
template <int kBits, typename Visit>
[[gnu::always_inline]] static inline void ForEachRegister(Visit visit) {
  constexpr int kLaneBits = 8 * sizeof(LaneOf<kBits>);
#pragma GCC unroll 1
  for (size_t at = 0; at < kStripeBytes; at += sizeof(xsimd::batch<uint8_t>)) {
#pragma GCC unroll 16
    for (int slot = 0; slot < kLaneBits; ++slot) {
      visit((slot * kStripeBytes + at) / sizeof(LaneOf<kBits>),
            slot * kBits / kLaneBits * kStripeBytes + at, slot * kBits % kLaneBits);
    }
  }
}

// Calls visit(row, codes) for each register of the groups' rows, in no particular order.
template <int kBits, typename Visit>
[[gnu::always_inline]] static inline void UnpackInterleaved(const char* data, size_t groups,
                                                            Visit visit) {
  using T = LaneOf<kBits>;
  using Register = typename RegisterOf<T>::Type;
  constexpr int kLaneBits = 8 * sizeof(T);
  for (size_t group = 0; group < groups; ++group, data += kBits * kStripeBytes) {
    FetchAhead(data, kBits * kStripeBytes);
    ForEachRegister<kBits>([&](size_t row, size_t stripe, int shift) {
      Register codes = LoadRegister<Register>(data + stripe) >> shift;
      if (shift + kBits > kLaneBits) {
        codes |= LoadRegister<Register>(data + stripe + kStripeBytes) << (kLaneBits - shift);
      }
      codes &= static_cast<T>(LowBits(kBits));
      visit(group * kGroupRows + row,
            xsimd::batch<T>(__builtin_bit_cast(typename xsimd::batch<T>::register_type, codes)));
    });
  }
}

template <int kBits>
static void PackInterleaved(const LaneOf<kBits>* codes, size_t groups, char* out) {
  using Register = typename RegisterOf<LaneOf<kBits>>::Type;
  constexpr int kLaneBits = 8 * sizeof(LaneOf<kBits>);
  for (; groups > 0; --groups, codes += kGroupRows, out += kBits * kStripeBytes) {
    Register filling = {};
    ForEachRegister<kBits>([&](size_t row, size_t stripe, int shift) {
      const auto next = LoadRegister<Register>(codes + row);
      filling = shift == 0 ? next : filling | next << shift;
      if (shift + kBits >= kLaneBits) std::memcpy(out + stripe, &filling, sizeof(filling));
      if (shift + kBits > kLaneBits) filling = next >> (kLaneBits - shift);
    });
  }
}

template <typename T>
static void PackInSequence(const T* codes, size_t rows, int bits, char* out) {
  if (bits == 8 * sizeof(T)) return static_cast<void>(std::memcpy(out, codes, rows * sizeof(T)));
  uint64_t pending = 0;
  unsigned used = 0;
  for (size_t row = 0; row < rows; ++row) {
    pending |= uint64_t{codes[row]} << used;
    used += bits;
    std::memcpy(out, &pending, sizeof(pending));
    out += used / 8;
    pending >>= used / 8 * 8;
    used %= 8;
  }
}

#if defined(__AVX2__) || defined(__ARM_NEON)

// Eight rows take `bits` bytes. A byte shuffle moves each code into a lane of its own, with up to
// seven bits of the code before it, which a shift then removes.
template <typename T>
static bool UnpackByShuffles(PackedCodes codes, size_t rows, T* out) {
  using Bytes = RegisterOf<uint8_t, 16>::Type;
  using Unsigned = typename RegisterOf<T, 16>::Type;
  using Signed = typename RegisterOf<std::make_signed_t<T>, 16>::Type;
  constexpr size_t kLanes = 16 / sizeof(T);
  constexpr size_t kParts = 8 / kLanes;
  const size_t bits = codes.bits;
  if (bits + 7 > 8 * sizeof(T)) return false;

  size_t starts[kParts];
  Bytes orders[kParts] = {};
  Unsigned shifts[kParts] = {};
  for (size_t part = 0; part < kParts; ++part) {
    starts[part] = part * kLanes * bits / 8;
    for (size_t byte = 0; byte < 16; ++byte) {
      const size_t bit = (part * kLanes + byte / sizeof(T)) * bits - 8 * starts[part];
      orders[part][byte] = bit / 8 + byte % sizeof(T);
      shifts[part][byte / sizeof(T)] = bit % 8;
    }
  }
  const auto low_bits = static_cast<T>(LowBits(codes.bits));
  const Signed greatest = Signed{} + static_cast<std::make_signed_t<T>>(
                                         codes.greatest < low_bits ? codes.greatest : low_bits);
  for (const char* from = codes.data; rows > 0; rows -= 8, from += bits) {
    FetchAhead(from, 1);
#pragma GCC unroll 4
    for (size_t part = 0; part < kParts; ++part, out += kLanes) {
#if defined(__AVX2__)
      const __m128i moved = _mm_shuffle_epi8(LoadRegister<__m128i>(from + starts[part]),
                                             __builtin_bit_cast(__m128i, orders[part]));
#else
      const Bytes moved = vqtbl1q_u8(LoadRegister<Bytes>(from + starts[part]), orders[part]);
#endif
      auto lanes = __builtin_bit_cast(
          Signed, __builtin_bit_cast(Unsigned, moved) >> shifts[part] & low_bits);
      lanes = lanes < greatest ? lanes : greatest;
      std::memcpy(out, &lanes, sizeof(lanes));
    }
  }
  return true;
}

#else

template <typename T>
static bool UnpackByShuffles(PackedCodes /*codes*/, size_t /*rows*/, T* /*out*/) {
  return false;
}

#endif

template <typename T>
static void UnpackInSequence(PackedCodes codes, size_t rows, T* __restrict out) {
  if (codes.bits == 8 * sizeof(T)) {
    const T greatest = codes.greatest < static_cast<T>(~T{0}) ? codes.greatest : ~T{0};
    for (size_t first = 0; first < rows; first += 64) {
      FetchAhead(codes.data + first * sizeof(T), 64 * sizeof(T));
      for (size_t row = first; row < first + 64; ++row) {
        const T code = LoadRegister<T>(codes.data + row * sizeof(T));
        out[row] = code < greatest ? code : greatest;
      }
    }
  } else if (!UnpackByShuffles(codes, rows, out)) {
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; ++row) out[row] = codes.At<T>(row);
  }
}

// Stores a bit for each lane, as rows from `row` on: whether it is within `span` above `start`.
template <typename T>
static inline void MaskLanes(xsimd::batch<T> codes, T start, T span, size_t row, uint64_t* mask) {
  // What is below the range wraps around to above it.
  const xsimd::batch<T> offset = codes - xsimd::batch<T>(start);
  const uint64_t bits = LaneBits<T>(xsimd::min(offset, xsimd::batch<T>(span)) == offset);
  if constexpr (xsimd::batch<T>::size >= 8) {
    std::memcpy(reinterpret_cast<char*>(mask) + row / 8, &bits, xsimd::batch<T>::size / 8);
  } else {
    mask[row / 64] = (row % 64 == 0 ? 0 : mask[row / 64]) | bits << row % 64;
  }
}

template <typename T>
static void MaskInSequence(PackedCodes codes, size_t groups, T start, T span,
                           uint64_t* __restrict mask) {
  constexpr size_t kTileGroups = 4;
  alignas(64) T tile[kTileGroups * kGroupRows];
  for (size_t group = 0; group < groups; group += kTileGroups) {
    const size_t rows = (groups - group < kTileGroups ? groups - group : kTileGroups) * kGroupRows;
    UnpackInSequence(codes.FromGroup(group), rows, tile);
    for (const T* from = tile; from < tile + rows; from += 64, ++mask) {
#pragma GCC unroll 32
      for (size_t row = 0; row < 64; row += xsimd::batch<T>::size) {
        MaskLanes(xsimd::batch<T>::load_aligned(from + row), start, span, row, mask);
      }
    }
  }
}

static void Pack(const void* codes, size_t groups, int bits, char* out) {
  if (bits > 32) {
    PackInSequence(static_cast<const uint64_t*>(codes), groups * kGroupRows, bits, out);
  } else if (bits > kMostInterleavedBits) {
    PackInSequence(static_cast<const uint32_t*>(codes), groups * kGroupRows, bits, out);
  } else {
    WithInterleavedBits(bits, [=]<int kBits>() {
      PackInterleaved<kBits>(static_cast<const LaneOf<kBits>*>(codes), groups, out);
    });
  }
}

static void Unpack(PackedCodes codes, size_t groups, void* out) {
  if (codes.bits > 32) {
    UnpackInSequence(codes, groups * kGroupRows, static_cast<uint64_t*>(out));
  } else if (codes.bits > kMostInterleavedBits) {
    UnpackInSequence(codes, groups * kGroupRows, static_cast<uint32_t*>(out));
  } else {
    WithInterleavedBits(codes.bits, [=]<int kBits>() {
      using T = LaneOf<kBits>;
      const xsimd::batch<T> greatest(
          static_cast<T>(codes.greatest < LowBits(kBits) ? codes.greatest : LowBits(kBits)));
      UnpackInterleaved<kBits>(codes.data, groups, [=](size_t row, xsimd::batch<T> lanes) {
        xsimd::min(lanes, greatest).store_unaligned(static_cast<T*>(out) + row);
      });
    });
  }
}

// Takes three passes, so that the one that misses the cache has nothing but loads, and the
// processor gets many of them under way at once. A Word holds a code with the bits before it.
template <typename T, typename Word>
static void GatherTile(PackedCodes codes, const uint16_t* __restrict positions, uint32_t count,
                       T* __restrict out) {
  uint32_t firsts[kGroupRows];
  uint32_t lasts[kGroupRows];
  Word words[kGroupRows];
  for (uint32_t i = 0; i < count; ++i) {
    firsts[i] = codes.OffsetOf<T>(positions[i], 0);
    if constexpr (sizeof(T) <= 2) lasts[i] = codes.OffsetOf<T>(positions[i], codes.bits - 1);
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) {
    if constexpr (sizeof(T) <= 2) {
      words[i] = LoadRegister<T>(codes.data + firsts[i]) |
                 Word{LoadRegister<T>(codes.data + lasts[i])} << 8 * sizeof(T);
    } else {
      words[i] = LoadRegister<Word>(codes.data + firsts[i]);
    }
  }
  const auto low_bits = static_cast<Word>(LowBits(codes.bits));
  const Word greatest = codes.greatest < low_bits ? codes.greatest : low_bits;
  for (uint32_t i = 0; i < count; ++i) {
    const Word code = words[i] >> codes.ShiftOf<T>(positions[i]) & low_bits;
    out[i] = static_cast<T>(code < greatest ? code : greatest);
  }
}

static void Gather(PackedCodes codes, const uint16_t* positions, size_t count, void* out) {
  WithCodes({out, codes.width()}, [=]<typename T>(const T*) {
    for (size_t first = 0; first < count; first += kGroupRows) {
      const uint32_t rows = count - first < kGroupRows ? count - first : kGroupRows;
      T* const to = static_cast<T*>(out) + first;
      if constexpr (sizeof(T) >= 4) {
        if (codes.bits + 7 > 32) {
          GatherTile<T, uint64_t>(codes, positions + first, rows, to);
          continue;
        }
      }
      if constexpr (sizeof(T) <= 4) GatherTile<T, uint32_t>(codes, positions + first, rows, to);
    }
  });
}

static void MaskPackedRange(PackedCodes codes, size_t groups, uint64_t low, uint64_t high,
                            uint64_t* mask) {
  if (codes.bits > 32) {
    MaskInSequence<uint64_t>(codes, groups, low, high - low, mask);
  } else if (codes.bits > kMostInterleavedBits) {
    MaskInSequence<uint32_t>(codes, groups, low, high - low, mask);
  } else {
    WithInterleavedBits(codes.bits, [=]<int kBits>() {
      using T = LaneOf<kBits>;
      const auto start = static_cast<T>(low);
      const auto span = static_cast<T>(high - low);
      UnpackInterleaved<kBits>(codes.data, groups, [=](size_t row, xsimd::batch<T> lanes) {
        MaskLanes(lanes, start, span, row, mask);
      });
    });
  }
}

static constexpr Packing kPackingSet = {
    .pack = Pack,
    .unpack = Unpack,
    .gather = Gather,
    .mask_range = MaskPackedRange,
};

}  // namespace quern::internal::simd
