// Patched frame of reference (PFOR): numbers as bit-packed distances from a reference, with a list
// of the few that lie too far from it.
#pragma once

#include <array>
#include <vector>

#include "segment/encoding/codec.h"

namespace quern::internal {

struct Frame {
  uint64_t reference = 0;
  int bits = 0;
  double bits_per_row = 0;  // With the exceptions, going by the sample.
};

// The smallest frame for numbers of `width` bytes that are like the sample.
Frame ChooseFrame(std::array<int64_t, kSampledRows> sample, size_t width);

// Of at most 65,536 rows. Arithmetic wraps at the numbers' width.
void WriteFrame(const Frame& frame, simd::Codes numbers, size_t rows, InstructionSet set,
                ByteWriter& out);
void ReadFrame(ByteReader& in, size_t rows, size_t width, InstructionSet set, void* out);

// The rows whose flag is 1. `flags` has simd::kPositionSlack more bytes than rows.
std::vector<uint32_t> FlaggedRows(const std::vector<uint8_t>& flags, InstructionSet set);

// A list of exceptions: their rows, and then the numbers of those rows.
void WriteExceptions(const std::vector<uint32_t>& rows, simd::Codes numbers, ByteWriter& out);
void ApplyExceptions(ByteReader& in, size_t rows, size_t width, void* numbers);

}  // namespace quern::internal
