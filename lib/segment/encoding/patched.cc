// For codes that mostly lie close together, or are mostly the same: one patched frame.
#include "segment/encoding/frame.h"

namespace quern::internal {
namespace {

Frame FrameOfCodes(simd::Codes codes, size_t rows) {
  std::array<int64_t, kSampledRows> sample;
  simd::WithCodes(codes, [&](const auto* data) {
    for (size_t i = 0; i < kSampledRows; ++i) sample[i] = data[SampledRow(i, rows)];
  });
  return ChooseFrame(sample, codes.width);
}

double CostOfPatched(const void* codes, size_t rows, const BlockFormat& format) {
  constexpr double kDecodingCost = 4;
  return FrameOfCodes({codes, format.width}, rows).bits_per_row + kDecodingCost;
}

void EncodePatched(const void* codes, size_t rows, const BlockFormat& format, ByteWriter& out) {
  const simd::Codes numbers = {codes, format.width};
  WriteFrame(FrameOfCodes(numbers, rows), numbers, rows, format.instruction_set, out);
}

void DecodePatched(ByteReader& in, size_t rows, const BlockFormat& format, void* out) {
  ReadFrame(in, rows, format.width, format.instruction_set, out);
}

}  // namespace

const Codec kPatchedCodec = {CostOfPatched, EncodePatched, DecodePatched};

}  // namespace quern::internal
