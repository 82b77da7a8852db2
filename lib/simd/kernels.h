// Loops over plain arrays, compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/instruction_set.h"
#include "base/integer.h"

namespace quern::internal::simd {

// Unsigned integers of 1, 2, 4 or 8 bytes.
struct Codes {
  const void* data = nullptr;
  size_t width = 0;
};

// How a kernel's bits go into a mask, which has a bit for each row and a word for each 64.
enum class Combine { kAssign, kAnd, kOr };

// A short string that compares and hashes as whole words.
struct alignas(32) PaddedText {
  static constexpr uint32_t kMostBytes = 24;
  static constexpr uint32_t kTooLong = kMostBytes + 1;

  char bytes[kMostBytes];  // Zeros after `size`.
  uint32_t size;
  uint32_t tag;  // For the owner's own use.
};

inline constexpr size_t kJoinSlack = 32;

// Passes a code if code + offset, wrapping, is below `limit` and that bit is set. Bit 0 is clear.
struct BitTest {
  const uint32_t* bits;
  uint32_t offset;
  uint32_t limit;

  [[gnu::always_inline]] uint32_t operator()(uint32_t code) const {
    const uint32_t bit = code + offset < limit ? code + offset : 0;
    return bits[static_cast<int32_t>(bit / 32)] >> (bit % 32) & 1;
  }
};

// list_positions may write this many entries past those that it counts.
inline constexpr size_t kPositionSlack = 64;

struct Elementwise;
struct Packing;
// mask_members may read this many bytes past the greatest code's.
inline constexpr size_t kMemberSlack = 256;

struct Kernels {
  const Packing* packing;

  // For each of 64 * words codes, whether member[code] is 1 rather than 0.
  void (*mask_members)(Codes codes, size_t words, const uint8_t* member, uint64_t* mask);
  void (*mask_bits)(Codes codes, size_t words, BitTest test, uint64_t* mask);
  void (*combine_masks)(const uint64_t* other, size_t words, Combine combine, uint64_t* mask);
  size_t (*count_bits)(const uint64_t* mask, size_t words);
  // Writes first + i for each set bit i, of which there are `count`, all below 65536 - first.
  void (*list_positions)(const uint64_t* mask, size_t words, size_t count, size_t first,
                         uint16_t* positions);

  // Copies the codes, of up to four bytes, whose bit is set. Null where going by their positions
  // is as quick. It writes up to kPositionSlack entries too many.
  void (*pick_codes)(Codes codes, const uint64_t* mask, size_t words, uint32_t* out);

  // out[i] = base + step * codes[positions[i]], wrapping. Null positions stand for 0, 1, 2, ...
  void (*decode)(Codes codes, const uint16_t* positions, size_t count, uint64_t base, uint64_t step,
                 int64_t* out);
  // The same with a step of one, for codes into a dictionary.
  void (*decode_codes)(Codes codes, const uint16_t* positions, size_t count, uint32_t base,
                       uint32_t* out);
  // out[i] = floor(codes[positions[i]] * factor + offset), which is from 0 to 2^31.
  void (*scale_codes)(Codes codes, const uint16_t* positions, size_t count, double factor,
                      double offset, uint32_t* out);
  // out[i] = values[i] / divisor, for values of less than 2^51 in size. It may be done in place.
  void (*unscale)(const int64_t* values, size_t count, double divisor, double* out);
  // flags[i] = values[i] == wanted. Returns whether any is.
  bool (*flag_equal)(const int64_t* values, size_t count, int64_t wanted, uint8_t* flags);

  // out[i] = slots[i] * radix + digits[i]. It may be done in place.
  void (*add_digit)(const uint32_t* slots, const uint32_t* digits, size_t count, uint32_t radix,
                    uint32_t* out);
  // out[i] = table[slots[i]]. Returns the greatest of them, or 0.
  uint32_t (*look_up)(const uint32_t* slots, size_t count, const uint32_t* table, uint32_t* out);

  // Of fewer than 2^31 values.
  Int128 (*sum)(const int64_t* values, size_t count);
  // Every instruction set adds in the same order, and so rounds alike.
  double (*sum_floats)(const double* values, size_t count);

  const Elementwise* elementwise;

  // Writes the position of each byte that is one of the four `wanted`, and returns their number.
  // It reads up to 63 bytes past the text, and writes up to kPositionSlack entries too many.
  size_t (*find_bytes)(const char* text, size_t size, const char* wanted, uint32_t* positions);
  // The first i at which the text has `first`, and `last` at i + distance; or else `size`.
  size_t (*find_pair)(const char* text, size_t size, char first, char last, size_t distance);
  size_t (*count_byte)(const char* text, size_t size, char wanted);

  // Every tag is 0. A text that does not fit is zeros of size kTooLong. Returns whether all fit.
  bool (*pad_texts)(const std::string_view* texts, size_t count, PaddedText* out);
  // Copies the texts end to end, and up to kJoinSlack bytes too many. `copies` may be `texts`.
  void (*join_texts)(const std::string_view* texts, size_t count, char* to,
                     std::string_view* copies);

  // The two halves of the MurmurHash3 of each word's eight bytes.
  void (*murmur)(const int64_t* words, size_t count, uint64_t seed, uint64_t* first,
                 uint64_t* second);
  // Computes the same as Checksum. The xxHash library that Checksum calls is built for the baseline
  // instruction set, at a third of the speed.
  uint64_t (*checksum)(const char* bytes, size_t size);
};

// The processor must support `instruction_set`.
const Kernels& KernelsFor(InstructionSet instruction_set);

// Calls `visit` with a pointer of the codes' own type.
template <typename Visit>
[[gnu::always_inline]] inline decltype(auto) WithCodes(Codes codes, Visit visit) {
  switch (codes.width) {
    case 1:
      return visit(static_cast<const uint8_t*>(codes.data));
    case 2:
      return visit(static_cast<const uint16_t*>(codes.data));
    case 4:
      return visit(static_cast<const uint32_t*>(codes.data));
    default:
      return visit(static_cast<const uint64_t*>(codes.data));
  }
}

}  // namespace quern::internal::simd
