// For sorted and clustered columns: each run of equal codes as its code and its length.
#include "segment/encoding/frame.h"
#include "simd/vectorized.h"

namespace quern::internal {
namespace {

constexpr size_t kLongestRun = 256;  // So that a length takes one byte.

double CostOfRuns(const void* codes, size_t rows, const BlockFormat& format) {
  constexpr double kCostOfRun = 24;
  constexpr double kCostOfRow = 1;
  size_t changes = 0;
  simd::WithCodes({codes, format.width}, [&](const auto* data) {
    for (size_t i = 0; i < kSampledRows; ++i) {
      const size_t row = SampledRow(i, rows);
      changes += row > 0 && data[row] != data[row - 1];
    }
  });
  const auto bits_of_run = static_cast<double>(8 * (format.width + 1));
  return (bits_of_run + kCostOfRun) * static_cast<double>(changes) / kSampledRows + kCostOfRow;
}

void EncodeRuns(const void* codes, size_t rows, const BlockFormat& format, ByteWriter& out) {
  simd::WithCodes({codes, format.width}, [&](const auto* data) {
    std::vector<uint8_t> is_last(rows + simd::kPositionSlack);
    simd::Vectorized(format.instruction_set, [=, flags = is_last.data()] {
      for (size_t row = 0; row + 1 < rows; ++row) flags[row] = data[row] != data[row + 1];
    });
    is_last[rows - 1] = 1;
    ByteWriter lengths;
    ByteWriter values;
    for (size_t first = 0; const uint32_t last : FlaggedRows(is_last, format.instruction_set)) {
      while (first <= last) {
        const size_t length = std::min(kLongestRun, last + 1 - first);
        lengths.Fixed<uint8_t>(length - 1);
        values.Fixed(data[last]);
        first += length;
      }
    }
    out.Text(lengths.bytes());
    out.Raw(values.bytes());
  });
}

// Returns whether the runs have just `rows` rows.
template <typename T>
bool FillRuns(std::string_view lengths, const char* values, size_t rows, T* out) {
  // A short run is written as one fixed stride, whose excess the next run overwrites.
  constexpr size_t kStride = 64 / sizeof(T);
  for (const char stored : lengths) {
    const size_t length = size_t{static_cast<uint8_t>(stored)} + 1;
    const T value = LoadUnaligned<T>(values);
    if (length + kStride <= rows) {
      size_t row = 0;
      do {
        for (size_t i = 0; i < kStride; ++i) out[row + i] = value;
      } while ((row += kStride) < length);
    } else if (length <= rows) {
      std::fill_n(out, length, value);
    } else {
      return false;
    }
    values += sizeof(T);
    out += length;
    rows -= length;
  }
  return rows == 0;
}

void DecodeRuns(ByteReader& in, size_t rows, const BlockFormat& format, void* out) {
  const std::string_view lengths = in.Text();
  const char* values = in.Raw(lengths.size() * format.width).data();
  WithMutableCodes(out, format.width, [&](auto* codes) {
    const auto fill = [=] { return FillRuns(lengths, values, rows, codes); };
    in.Expect(simd::Vectorized(format.instruction_set, fill), "runs do not add up to their page");
  });
}

}  // namespace

const Codec kRunsCodec = {CostOfRuns, EncodeRuns, DecodeRuns};

}  // namespace quern::internal
