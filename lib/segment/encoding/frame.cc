#include "segment/encoding/frame.h"

#include <memory>

#include "simd/packed_codes.h"
#include "simd/vectorized.h"

namespace quern::internal {

Frame ChooseFrame(std::array<int64_t, kSampledRows> sample, size_t width) {
  constexpr std::array<size_t, 8> kLeftOut = {0, 1, 2, 4, 8, 16, 32, 56};
  std::ranges::sort(sample);
  const auto exception_bits = static_cast<double>(16 + 8 * width);
  Frame best = {.bits = 8 * static_cast<int>(width),
                .bits_per_row = 8 * static_cast<double>(width)};
  for (const size_t below : kLeftOut) {
    for (const size_t above : kLeftOut) {
      const auto least = static_cast<uint64_t>(sample[below]);
      const uint64_t span = static_cast<uint64_t>(sample[kSampledRows - 1 - above]) - least;
      const int bits = simd::PackedBits(span);
      const double size = bits + exception_bits * static_cast<double>(below + above) / kSampledRows;
      if (size >= best.bits_per_row) continue;
      // Rows that the sample missed may lie on either side, so it goes in the middle of the frame.
      best = {bits == 0 ? least : least - (simd::LowBits(bits) - span) / 2, bits, size};
    }
  }
  return best;
}

void WriteFrame(const Frame& frame, simd::Codes numbers, size_t rows, InstructionSet set,
                ByteWriter& out) {
  const size_t groups = CeilDiv(rows, simd::kGroupRows);
  const size_t width = simd::UnpackedWidth(frame.bits);
  const uint64_t farthest = frame.bits == 0 ? 0 : simd::LowBits(frame.bits);
  std::vector<uint64_t> distances(groups * simd::kGroupRows * width / sizeof(uint64_t));
  std::vector<uint8_t> is_exception(rows + simd::kPositionSlack);
  simd::WithCodes(numbers, [&]<typename T>(const T* from) {
    WithMutableCodes(distances.data(), width, [&]<typename Distance>(Distance* to) {
      if constexpr (sizeof(Distance) <= sizeof(T)) {
        simd::Vectorized(set, [=, reference = frame.reference, flags = is_exception.data()] {
          for (size_t row = 0; row < rows; ++row) {
            const T distance = from[row] - static_cast<T>(reference);
            const bool is_far = distance > static_cast<T>(farthest);
            flags[row] = is_far;
            to[row] = is_far ? 0 : distance;
          }
        });
      }
    });
  });
  out.Signed(static_cast<int64_t>(frame.reference));
  out.Fixed<uint8_t>(frame.bits);
  if (frame.bits > 0) {
    const size_t bytes = simd::PackedBytes(rows, frame.bits);
    const auto packed = std::make_unique_for_overwrite<char[]>(bytes + simd::kPackedSlack);
    simd::KernelsFor(set).packing->pack(distances.data(), groups, frame.bits, packed.get());
    out.Raw({packed.get(), bytes});
  }
  WriteExceptions(FlaggedRows(is_exception, set), numbers, out);
}

void ReadFrame(ByteReader& in, size_t rows, size_t width, InstructionSet set, void* out) {
  const auto reference = static_cast<uint64_t>(in.Signed());
  const int bits = in.Fixed<uint8_t>();
  in.Expect(bits <= 8 * static_cast<int>(width) && (bits <= 56 || bits == 64),
            "a page has too many bits for a row");
  const simd::PackedCodes packed = {in.Raw(simd::PackedBytes(rows, bits)).data(), bits};
  WithMutableCodes(out, width, [&]<typename T>(T* numbers) {
    const auto base = static_cast<T>(reference);
    if (bits == 0) return simd::Vectorized(set, [=] { std::fill_n(numbers, rows, base); });
    constexpr size_t kTileRows = 2 * simd::kGroupRows;
    alignas(64) T tile[kTileRows];
    for (size_t first = 0; first < rows; first += kTileRows) {
      const size_t count = std::min(kTileRows, rows - first);
      simd::KernelsFor(set).packing->unpack(packed.FromGroup(first / simd::kGroupRows),
                                            CeilDiv(count, simd::kGroupRows), tile);
      simd::WithCodes({tile, packed.width()}, [&]<typename Distance>(const Distance* distances) {
        if constexpr (sizeof(Distance) <= sizeof(T)) {
          simd::Transform(set, distances, count, numbers + first,
                          [base](Distance distance) { return static_cast<T>(base + distance); });
        }
      });
    }
  });
  ApplyExceptions(in, rows, width, out);
}

std::vector<uint32_t> FlaggedRows(const std::vector<uint8_t>& flags, InstructionSet set) {
  std::vector<uint32_t> rows(flags.size());
  rows.resize(simd::KernelsFor(set).find_bytes(reinterpret_cast<const char*>(flags.data()),
                                               flags.size() - simd::kPositionSlack, "\1\1\1\1",
                                               rows.data()));
  return rows;
}

void WriteExceptions(const std::vector<uint32_t>& rows, simd::Codes numbers, ByteWriter& out) {
  out.Varint(rows.size());
  for (const uint32_t row : rows) out.Fixed<uint16_t>(row);
  simd::WithCodes(numbers, [&](const auto* from) {
    for (const uint32_t row : rows) out.Fixed(from[row]);
  });
}

void ApplyExceptions(ByteReader& in, size_t rows, size_t width, void* numbers) {
  const size_t count = in.Count();
  const char* places = in.Raw(count * sizeof(uint16_t)).data();
  const char* values = in.Raw(count * width).data();
  WithMutableCodes(numbers, width, [&]<typename T>(T* to) {
    for (size_t i = 0; i < count; ++i) {
      const auto row = LoadUnaligned<uint16_t>(places + i * sizeof(uint16_t));
      in.Expect(row < rows, "an exception lies outside its page");
      to[row] = LoadUnaligned<T>(values + i * sizeof(T));
    }
  });
}

}  // namespace quern::internal
