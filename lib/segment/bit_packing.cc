#include "segment/bit_packing.h"

#include <cstring>

#include "base/bytes.h"
#include "base/integer.h"

namespace quern::internal {
namespace {

size_t StripeBytes(size_t count) { return CeilDiv(count, 64) * 8; }

// In every byte, the bits from `first` up to `end`.
uint64_t BitsOfEachByte(int first, int end) {
  return ((uint64_t{1} << std::min(end, 8)) - (uint64_t{1} << first)) * 0x0101'0101'0101'0101;
}

void StoreWord(char* to, uint64_t word) { std::memcpy(to, &word, sizeof(word)); }

// Where a stripe's values lie: from bit `shift` of one packed stripe, and on into the next.
struct PackedPlace {
  PackedPlace(int stripe, int bits, size_t stripe_bytes)
      : shift(stripe * bits % 8),
        first(stripe * bits / 8 * stripe_bytes),
        second(shift + bits > 8 ? first + stripe_bytes : first),
        in_first(BitsOfEachByte(0, std::min(bits, 8 - shift))),
        in_second(BitsOfEachByte(0, bits) & ~in_first) {}

  int shift;
  size_t first;
  size_t second;
  uint64_t in_first;  // Which of a value's bits.
  uint64_t in_second;
};

}  // namespace

size_t BitPackedSize(size_t count, int bits) { return StripeBytes(count) * bits; }

std::string PackBits(std::string_view bytes, int bits) {
  const size_t size = StripeBytes(bytes.size());
  std::string padded;
  if (bytes.size() < 8 * size) bytes = padded.append(bytes).append(8 * size - bytes.size(), '\0');
  std::string packed(bits * size, '\0');
  const auto add = [size](const char* __restrict from, char* __restrict to, auto bits_of) {
    for (size_t at = 0; at < size; at += 8) {
      StoreWord(to + at,
                LoadUnaligned<uint64_t>(to + at) | bits_of(LoadUnaligned<uint64_t>(from + at)));
    }
  };
  for (int stripe = 0; stripe < 8 && bits > 0; ++stripe) {
    const PackedPlace place(stripe, bits, size);
    const char* from = bytes.data() + stripe * size;
    add(from, packed.data() + place.first,
        [place](uint64_t values) { return (values & place.in_first) << place.shift; });
    if (place.in_second == 0) continue;
    add(from, packed.data() + place.second,
        [place](uint64_t values) { return (values & place.in_second) >> (8 - place.shift); });
  }
  return packed;
}

void UnpackBits(const char* __restrict packed, size_t count, int bits, char* __restrict out) {
  const size_t size = StripeBytes(count);
  if (bits == 0) return static_cast<void>(std::memset(out, 0, count));
  for (int stripe = 0; stripe < 8; ++stripe, out += size) {
    const PackedPlace place(stripe, bits, size);
    for (size_t at = 0; at < size; at += 8) {
      const auto first = LoadUnaligned<uint64_t>(packed + place.first + at);
      const auto second = LoadUnaligned<uint64_t>(packed + place.second + at);
      StoreWord(out + at, (first >> place.shift & place.in_first) |
                              (second << (8 - place.shift) & place.in_second));
    }
  }
}

}  // namespace quern::internal
