#include "segment/encoding/block_encoding.h"

#include "segment/encoding/version1.h"

namespace quern::internal {
namespace {

struct LightEncoding {
  Encoding encoding;
  const Codec* codec;
};

constexpr LightEncoding kLightEncodings[] = {
    {Encoding::kRuns, &kRunsCodec},
    {Encoding::kPatched, &kPatchedCodec},
    {Encoding::kDelta, &kDeltaCodec},
    {Encoding::kAlp, &kAlpCodec},
};

const Codec& CodecOf(Encoding encoding) {
  return *std::ranges::find(kLightEncodings, encoding, &LightEncoding::encoding)->codec;
}

EncodedBlock PackBlock(const void* codes, size_t rows, const BlockFormat& format) {
  // A read of fewer bytes would take hardly less time.
  constexpr size_t kLeastPageBytes = 2048;
  const int bits = simd::PackedBits(format.span);
  EncodedBlock block = {Encoding::kPacked, 10};
  while (simd::PackedBytes(size_t{1} << block.page_shift, bits) < kLeastPageBytes) {
    ++block.page_shift;
  }
  std::string& bytes = block.pages.bytes;
  size_t size = simd::PackedBytes(rows, bits);
  bytes.resize(size + simd::kPackedSlack);
  simd::KernelsFor(format.instruction_set)
      .packing->pack(codes, CeilDiv(rows, simd::kGroupRows), bits, bytes.data());
  // A last group that is not full mostly ends in zeros, which the reader puts back.
  const size_t last_group = size - simd::PackedBytes(1, bits);
  while (size > last_group + 1 && bytes[size - 1] == 0) --size;
  bytes.resize(size);
  const size_t page_bytes = simd::PackedBytes(size_t{1} << block.page_shift, bits);
  for (size_t start = 0; start < size; start += page_bytes) {
    block.pages.page_ends.push_back(std::min(size, start + page_bytes));
  }
  return block;
}

}  // namespace

EncodedBlock EncodeBlockAs(Encoding encoding, const void* codes, size_t rows,
                           const BlockFormat& format) {
  if (encoding == Encoding::kPacked) return PackBlock(codes, rows, format);
  constexpr uint8_t kPageShift = 13;
  constexpr size_t kPageRows = size_t{1} << kPageShift;
  EncodedBlock block = {encoding, kPageShift};
  ByteWriter out;
  for (size_t first = 0; first < rows; first += kPageRows) {
    CodecOf(encoding).encode(static_cast<const char*>(codes) + first * format.width,
                             std::min(kPageRows, rows - first), format, out);
    block.pages.page_ends.push_back(out.size());
  }
  block.pages.bytes = std::move(out.bytes());
  return block;
}

EncodedBlock EncodeBlock(const void* codes, size_t rows, const BlockFormat& format) {
  const int bits = simd::PackedBits(format.span);
  Encoding best = Encoding::kPacked;
  double least_cost = bits;
  for (const auto [encoding, codec] : kLightEncodings) {
    const double cost = rows > simd::kGroupRows ? codec->cost(codes, rows, format) : least_cost;
    if (cost < least_cost) best = encoding;
    least_cost = std::min(least_cost, cost);
  }
  EncodedBlock block = EncodeBlockAs(best, codes, rows, format);
  // The sample may have misled. Packed codes can be filtered without decoding, so another encoding
  // must save a quarter.
  const bool saves_a_quarter = 4 * block.pages.bytes.size() <= 3 * simd::PackedBytes(rows, bits);
  return best == Encoding::kPacked || saves_a_quarter ? std::move(block)
                                                      : PackBlock(codes, rows, format);
}

void DecodePage(Encoding encoding, ByteReader& in, size_t rows, const BlockFormat& format,
                void* out) {
  if (encoding == Encoding::kVersion1) return DecodeVersion1Block(in, rows, format.width, out);
  CodecOf(encoding).decode(in, rows, format, out);
}

}  // namespace quern::internal
