// Bit-packed codes: the form in which blocks are stored, cached and filtered.
//
// Rows come in groups of 512, so a group of b-bit codes is b stripes of 64 bytes.
//
// Codes of up to 16 bits are interleaved, as in FastLanes. A stripe is 64 one-byte lanes, or 32
// two-byte lanes for more than 8 bits. Row r belongs to lane r % lanes, and a lane's codes follow
// each other from its lowest bit up, going on in the same lane of the next stripe. One shift and
// one mask therefore give a register of consecutive rows.
//
// Wider codes are mostly fetched at a few rows, so they simply follow each other, and a row is in
// one cache line. Either way, codes of 8, 16, 32 or 64 bits are a plain array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace quern::internal::simd {

inline constexpr size_t kGroupRows = 512;
inline constexpr size_t kStripeBytes = 64;
inline constexpr int kMostInterleavedBits = 16;
// Kernels may read, and `pack` may write, this many bytes past the last group.
inline constexpr size_t kPackedSlack = 16;

// The bits for codes up to `greatest`. Past 56, one load could not fetch a code, so it takes 64.
[[gnu::always_inline]] constexpr int PackedBits(uint64_t greatest) {
  return greatest == 0 ? 0 : greatest >> 56 != 0 ? 64 : 64 - __builtin_clzll(greatest);
}

[[gnu::always_inline]] constexpr size_t PackedBytes(size_t rows, int bits) {
  return (rows + kGroupRows - 1) / kGroupRows * kStripeBytes * bits;
}

// The bytes of the narrowest integer type that holds such a code.
[[gnu::always_inline]] constexpr size_t UnpackedWidth(int bits) {
  return bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
}

// The low `bits` bits, from 1 to 64.
[[gnu::always_inline]] constexpr uint64_t LowBits(int bits) { return ~uint64_t{0} >> (64 - bits); }

struct PackedCodes {
  const char* data = nullptr;  // Need not be aligned.
  int bits = 0;                // From 1 to 56, or 64.
  // Unpacking gives no greater code, whatever the bytes say, so that it is safe as an index.
  uint64_t greatest = ~uint64_t{0};

  [[gnu::always_inline]] size_t width() const { return UnpackedWidth(bits); }
  [[gnu::always_inline]] PackedCodes FromGroup(size_t group) const {
    return {data + group * kStripeBytes * bits, bits, greatest};
  }

  [[gnu::always_inline]] uint64_t operator[](size_t row) const {
    return bits <= 8 ? At<uint8_t>(row) : bits <= 16 ? At<uint16_t>(row) : At<uint64_t>(row);
  }

  // In these three, T is the unpacked type or, for codes that are not interleaved, any type that
  // holds them. The row is one of a block's.
  template <typename T>
  [[gnu::always_inline]] T At(uint32_t row) const {
    uint64_t code = 0;
    if constexpr (sizeof(T) <= 2) {
      T first;
      T last;
      std::memcpy(&first, data + OffsetOf<T>(row, 0), sizeof(T));
      std::memcpy(&last, data + OffsetOf<T>(row, bits - 1), sizeof(T));
      code = first | uint64_t{last} << 8 * sizeof(T);
    } else {
      std::memcpy(&code, data + OffsetOf<T>(row, 0), sizeof(code));
    }
    code = code >> ShiftOf<T>(row) & LowBits(bits);
    return static_cast<T>(code < greatest ? code : greatest);
  }

  // Where the lane or byte is that holds this bit of the row's code.
  template <typename T>
  [[gnu::always_inline]] uint32_t OffsetOf(uint32_t row, uint32_t bit) const {
    constexpr uint32_t kWidth = sizeof(T);
    constexpr uint32_t kLanes = kStripeBytes / kWidth;
    if constexpr (kWidth > 2) return (row * bits + bit) / 8;
    return ((row / kLanes * bits + bit) / (8 * kWidth) * kLanes + row % kLanes) * kWidth;
  }

  // The bits of that lane or byte that come before the row's code.
  template <typename T>
  [[gnu::always_inline]] uint32_t ShiftOf(uint32_t row) const {
    constexpr uint32_t kWidth = sizeof(T);
    constexpr uint32_t kLanes = kStripeBytes / kWidth;
    return kWidth > 2 ? row * bits % 8 : row / kLanes * bits % (8 * kWidth);
  }
};

// Unpacked codes are arrays of UnpackedWidth(bits) bytes a row.
struct Packing {
  // The codes must fit in `bits`.
  void (*pack)(const void* codes, size_t groups, int bits, char* out);
  void (*unpack)(PackedCodes codes, size_t groups, void* out);
  // out[i] = codes[positions[i]].
  void (*gather)(PackedCodes codes, const uint16_t* positions, size_t count, void* out);
  // Sets a bit for each row: whether its code is in [low, high]. Both ends fit in the codes' bits.
  void (*mask_range)(PackedCodes codes, size_t groups, uint64_t low, uint64_t high, uint64_t* mask);
};

}  // namespace quern::internal::simd
