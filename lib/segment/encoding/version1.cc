#include "segment/encoding/version1.h"

#include <numeric>

#include "segment/encoding/codec.h"
#include "segment/encoding/zstd.h"

namespace quern::internal {
namespace {

enum class Version1Packing : uint8_t { kRaw, kZstd, kBits };

// Byte j of each of `bits` stripes, taken together, holds the rows j, stripe + j, ... 7 * stripe +
// j.
std::string_view UnpackStripes(ByteReader& in, size_t rows, Arena& arena) {
  const size_t bits = in.Fixed<uint8_t>();
  in.Expect(bits < 8, "a block's encoding is unknown");
  const size_t stripe = CeilDiv(rows, 64) * 8;
  const auto* packed = reinterpret_cast<const uint8_t*>(in.Raw(stripe * bits).data());
  char* const bytes = arena.Allocate(8 * stripe);
  if (bits == 0) std::fill_n(bytes, rows, 0);
  for (size_t part = 0; part < 8 && bits > 0; ++part) {
    const uint8_t* first = packed + part * bits / 8 * stripe;
    const uint8_t* last = packed + (part * bits + bits - 1) / 8 * stripe;
    std::transform(first, first + stripe, last, bytes + part * stripe,
                   [shift = part * bits % 8, mask = (1 << bits) - 1](uint8_t low, uint8_t high) {
                     return static_cast<char>((low | high << 8) >> shift & mask);
                   });
  }
  return {bytes, rows};
}

// Returns the `size` bytes, in the input or in `arena`.
std::string_view ReadPackedBytes(ByteReader& in, size_t size, Arena& arena) {
  const auto packing = in.Fixed<Version1Packing>();
  in.Expect(packing <= Version1Packing::kZstd, "a block's encoding is unknown");
  return packing == Version1Packing::kRaw ? in.Raw(size) : ReadZstd(in, size, arena);
}

std::string_view ReadPlane(ByteReader& in, size_t rows, Arena& arena) {
  if (ByteReader(in).Fixed<Version1Packing>() != Version1Packing::kBits) {
    return ReadPackedBytes(in, rows, arena);
  }
  in.Fixed<Version1Packing>();
  return UnpackStripes(in, rows, arena);
}

// The lengths are, for each string, what it shares with the one before and what it adds.
void DecodeFrontCoded(ByteReader& in, size_t count, Vector& out, const Context& context) {
  constexpr std::string_view kSource = "a segment's dictionary";
  Arena arena;
  ByteReader lengths(ReadPackedBytes(in, in.Varint(), arena), kSource);
  ByteReader suffixes(ReadPackedBytes(in, in.Varint(), arena), kSource);
  std::string_view previous;
  for (size_t i = 0; i < count; ++i) {
    if (i % (8 * kBatchRows) == 0) context.CheckCancelled();
    const uint64_t shared = lengths.Varint();
    const std::string_view suffix = suffixes.Raw(lengths.Varint());
    in.Expect(shared <= previous.size(), "a dictionary is malformed");
    char* text = out.arena().Allocate(shared + suffix.size());
    CopyBytes(suffix, CopyBytes(previous.substr(0, shared), text) + shared);
    previous = out.mutable_values<std::string_view>()[i] = {text, shared + suffix.size()};
  }
}

}  // namespace

std::vector<ColumnFooter> ReadVersion1Footer(ByteReader& in, const SegmentInfo& info) {
  constexpr uint64_t kUsualRatio = 4;  // The footer does not say how large a dictionary decodes.
  uint64_t offset = SegmentHeader().size();
  std::vector<ColumnFooter> columns(in.Count());
  for (ColumnFooter& column : columns) {
    column = ReadColumnHead(static_cast<ColumnId>(in.Varint()), in);
    const Extent dictionary = ReadExtent(in, info, offset);
    if (column.coding.has_dictionary()) {
      const auto entries = static_cast<uint32_t>(column.coding.null_code);
      column.dictionary = {.compression = Compression::kVersion1,
                           .chunks = {{0, entries, kUsualRatio * dictionary.size, dictionary}}};
    }
    // The block index is no longer used. It takes the place of the page table, which extents of one
    // page never consult, so that verifying the segment still checks its bytes.
    column.page_table = ReadExtent(in, info, offset);
    for (size_t first = 0; first < info.rows; first += kBlockRows) {
      BlockStats& block = column.blocks.emplace_back(ReadBlockCodes(column.coding, in));
      block.encoding = Encoding::kVersion1;
      block.extent = ReadExtent(in, info, offset);
    }
  }
  in.Expect(offset == info.file_bytes - info.footer_bytes && in.remaining() == 0,
            "its footer does not account for its size");
  return columns;
}

void DecodeVersion1Block(ByteReader& in, size_t rows, size_t width, void* out) {
  const auto is_delta = in.Fixed<uint8_t>();
  in.Expect(is_delta <= 1, "a block's encoding is unknown");
  WithMutableCodes(out, width, [&]<typename T>(T* codes) {
    std::fill_n(codes, rows, 0);
    for (unsigned shift = 0; shift < 8 * sizeof(T); shift += 8) {
      Arena arena;
      const std::string_view plane = ReadPlane(in, rows, arena);
      std::transform(plane.begin(), plane.end(), codes, codes,
                     [shift](uint8_t byte, T code) -> T { return code | T{byte} << shift; });
    }
    if (is_delta != 0) std::partial_sum(codes, codes + rows, codes);
  });
}

void DecodeVersion1Dictionary(ByteReader& in, size_t count, Vector& out, const Context& context) {
  if (PhysicalOf(out.type()) == Physical::kBytes) return DecodeFrontCoded(in, count, out, context);
  Arena arena;
  std::ranges::copy(ReadPackedBytes(in, count * WidthOf(out.type()), arena),
                    out.mutable_values<char>());
}

}  // namespace quern::internal
