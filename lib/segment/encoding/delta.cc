// For times, counters and ids that rise: each code less the one before, in a patched frame.
#include <memory>
#include <numeric>

#include "segment/encoding/frame.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

// Nothing comes before the first row, so its delta is its code.
template <typename T>
Frame FrameOfDeltas(const T* codes, size_t rows) {
  std::array<int64_t, kSampledRows> sample;
  for (size_t i = 0; i < kSampledRows; ++i) {
    const size_t row = SampledRow(i, rows);
    sample[i] = static_cast<std::make_signed_t<T>>(codes[row] - (row == 0 ? 0 : codes[row - 1]));
  }
  return ChooseFrame(sample, sizeof(T));
}

double CostOfDelta(const void* codes, size_t rows, const BlockFormat& format) {
  constexpr double kDecodingCost = 7;
  return simd::WithCodes({codes, format.width}, [&](const auto* data) {
    return FrameOfDeltas(data, rows).bits_per_row + kDecodingCost;
  });
}

void EncodeDelta(const void* codes, size_t rows, const BlockFormat& format, ByteWriter& out) {
  simd::WithCodes({codes, format.width}, [&]<typename T>(const T* data) {
    const auto deltas = std::make_unique_for_overwrite<T[]>(rows);
    simd::Vectorized(format.instruction_set, [=, to = deltas.get()] {
      to[0] = data[0];
      for (size_t row = 1; row < rows; ++row) to[row] = data[row] - data[row - 1];
    });
    WriteFrame(FrameOfDeltas(data, rows), {deltas.get(), sizeof(T)}, rows, format.instruction_set,
               out);
  });
}

void DecodeDelta(ByteReader& in, size_t rows, const BlockFormat& format, void* out) {
  ReadFrame(in, rows, format.width, format.instruction_set, out);
  WithMutableCodes(out, format.width, [rows]<typename T>(T* codes) {
    T sum = 0;
#pragma GCC unroll 8
    for (size_t row = 0; row < rows; ++row) codes[row] = sum += codes[row];
  });
}

}  // namespace

const Codec kDeltaCodec = {CostOfDelta, EncodeDelta, DecodeDelta};

}  // namespace quern::internal
