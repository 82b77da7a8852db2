#include "segment/footer.h"

#include "base/error.h"
#include "column/serialize.h"

namespace quern::internal {
namespace {

constexpr std::string_view kSegmentMagic = "QSEG";

void WriteExtent(const Extent& extent, ByteWriter& out) {
  out.Varint(extent.size);
  if (extent.size > 0) out.Fixed(extent.checksum);
}

void WritePagedExtent(const Extent& extent, ByteWriter& out) {
  WriteExtent(extent, out);
  out.Fixed(extent.pages);
}

void WriteColumn(const ColumnFooter& column, ByteWriter& out) {
  WriteType(column.type, out);
  if (column.id >= kFirstPathColumn) {
    out.Varint(column.origin.column);
    out.Text(column.origin.path);
  }
  out.Fixed(column.coding.kind);
  out.Signed(column.coding.base);
  out.Varint(column.coding.step);
  out.Fixed(column.coding.exponent);
  out.Varint(column.coding.null_code);
  out.Varint(column.offset);
  if (column.coding.has_dictionary()) {
    out.Fixed(column.dictionary.compression);
    out.Text(column.dictionary.symbols);
    for (const DictionaryChunk& chunk : column.dictionary.chunks) {
      out.Varint(chunk.entries);
      out.Varint(chunk.bytes);
      WritePagedExtent(chunk.extent, out);
    }
  }
  out.Varint(column.skip_index.buckets);
  out.Fixed(column.skip_index.part_shift);
  out.Varint(column.skip_index.extents.size());
  for (const Extent& extent : column.skip_index.extents) WritePagedExtent(extent, out);
  for (const BlockStats& block : column.blocks) {
    out.Varint(block.low);
    out.Varint(block.high - block.low);
    out.Fixed<uint8_t>(block.top == column.coding.null_code);
    if (block.is_constant()) continue;
    out.Fixed(block.encoding);
    out.Fixed(block.page_shift);
    WritePagedExtent(block.extent, out);
  }
  WriteExtent(column.page_table, out);
}

bool Suits(const Coding& coding, Type type) {
  switch (coding.kind) {
    case Coding::Kind::kInteger:
      return PhysicalOf(type) == Physical::kInt || PhysicalOf(type) == Physical::kWide;
    case Coding::Kind::kScaled:
    case Coding::Kind::kFloatBits:
      return IsFloat(type) && coding.exponent <= Coding::kLargestExponent;
    case Coding::Kind::kDictionary:
    case Coding::Kind::kUnsortedDictionary:
      return coding.null_code <= kMaxSegmentRows;
  }
  return false;
}

class ColumnFooterReader {
 public:
  ColumnFooterReader(ByteReader& in, const SegmentInfo& info) : in_(in), info_(info) {}

  ColumnFooter Read(ColumnId id) {
    ColumnFooter column = ReadColumnHead(id, in_);
    offset_ = column.offset = in_.Varint();
    if (column.coding.has_dictionary()) column.dictionary = ReadDictionary(column.coding.null_code);
    column.skip_index.buckets = in_.Varint();
    column.skip_index.part_shift = ReadRowsShift();
    column.skip_index.extents.resize(in_.Count());
    for (Extent& extent : column.skip_index.extents) extent = ReadPagedExtent();
    column.blocks.reserve(CeilDiv(info_.rows, kBlockRows));
    for (size_t first = 0; first < info_.rows; first += kBlockRows) {
      column.blocks.push_back(ReadBlock(column.coding, std::min(kBlockRows, info_.rows - first)));
    }
    column.page_table = ReadExtent(in_, info_, offset_);
    in_.Expect(column.page_table.size == pages_ * sizeof(PageEntry) && in_.remaining() == 0,
               "a column's description does not add up");
    return column;
  }

 private:
  // Reads log2 of the rows in a page, or in a part of a skip index.
  uint8_t ReadRowsShift() {
    const auto shift = in_.Fixed<uint8_t>();
    in_.Expect(shift >= 10 && shift <= 16, "a number of rows is impossible");
    return shift;
  }

  Extent ReadPagedExtent() {
    Extent extent = ReadExtent(in_, info_, offset_);
    extent.pages = in_.Fixed<uint8_t>();
    in_.Expect(extent.size > 0 && extent.pages > 0 && extent.pages <= kMostPages,
               "a number of pages is impossible");
    extent.first_page = pages_;
    if (extent.pages > 1) pages_ += extent.pages;
    return extent;
  }

  DictionaryFooter ReadDictionary(uint64_t entries) {
    DictionaryFooter dictionary = {in_.Fixed<Compression>(), std::string(in_.Text())};
    in_.Expect(dictionary.compression <= Compression::kZstd, "a compression is unknown");
    for (uint32_t first = 0; first < entries; first += dictionary.chunks.back().entries) {
      const uint64_t count = in_.Varint();
      in_.Expect(count > 0 && count <= entries - first, "a dictionary has too many entries");
      const DictionaryChunk chunk = {first, static_cast<uint32_t>(count), in_.Varint(),
                                     ReadPagedExtent()};
      in_.Expect(chunk.bytes <= UINT32_MAX &&
                     (chunk.extent.pages - 1) * chunk.entries_per_page() < chunk.entries,
                 "a dictionary is malformed");
      dictionary.chunks.push_back(chunk);
    }
    return dictionary;
  }

  BlockStats ReadBlock(const Coding& coding, size_t rows) {
    BlockStats block = ReadBlockCodes(coding, in_);
    if (block.is_constant()) return block;
    block.encoding = in_.Fixed<Encoding>();
    block.page_shift = ReadRowsShift();
    block.extent = ReadPagedExtent();
    in_.Expect(block.encoding <= Encoding::kAlp, "a block's encoding is unknown");
    in_.Expect(block.extent.pages == CeilDiv(rows, size_t{1} << block.page_shift) &&
                   (block.encoding != Encoding::kPacked ||
                    block.extent.size <= simd::PackedBytes(rows, block.bits())),
               "a block's size does not suit its rows");
    return block;
  }

  ByteReader& in_;
  const SegmentInfo& info_;
  uint64_t offset_ = 0;
  uint32_t pages_ = 0;
};

}  // namespace

std::string SegmentHeader(uint32_t version) {
  ByteWriter out;
  out.Raw(kSegmentMagic);
  out.Fixed(version);
  return std::move(out.bytes());
}

uint32_t ReadSegmentHeader(ByteReader& in, std::string_view file) {
  in.Expect(in.Raw(kSegmentMagic.size()) == kSegmentMagic, "it is not a segment");
  const auto version = in.Fixed<uint32_t>();
  in.Expect(version > 0, "it is not a segment");
  if (version > kSegmentVersion) {
    Fail(ErrorCode::kUnsupported, file, " has format version ", version,
         ", and this Quern reads up to version ", kSegmentVersion, "; use a newer Quern");
  }
  return version;
}

std::string WriteFooter(std::span<const ColumnFooter> columns) {
  ByteWriter out;
  out.Raw(SegmentHeader());  // Repeated, so that one read opens a segment.
  out.Varint(columns.size());
  for (const ColumnFooter& column : columns) {
    ByteWriter description;
    WriteColumn(column, description);
    out.Varint(column.id);
    out.Text(description.bytes());
  }
  return std::move(out.bytes());
}

std::vector<ColumnDescription> ListColumns(ByteReader& in) {
  std::vector<ColumnDescription> columns(in.Count());
  for (ColumnDescription& column : columns)
    column = {static_cast<ColumnId>(in.Varint()), in.Text()};
  in.Expect(in.remaining() == 0, "its footer does not add up");
  return columns;
}

ColumnFooter ReadColumnFooter(const ColumnDescription& description, const SegmentInfo& info,
                              std::string_view file) {
  ByteReader in(description.bytes, file);
  return ColumnFooterReader(in, info).Read(description.id);
}

ColumnFooter ReadColumnHead(ColumnId id, ByteReader& in) {
  ColumnFooter column = {.id = id, .type = ReadType(in)};
  if (id >= kFirstPathColumn) {
    column.origin = {static_cast<ColumnId>(in.Varint()), std::string(in.Text())};
  }
  column.coding = {.kind = in.Fixed<Coding::Kind>(),
                   .base = in.Signed(),
                   .step = in.Varint(),
                   .exponent = in.Fixed<uint8_t>(),
                   .null_code = in.Varint()};
  in.Expect(Suits(column.coding, column.type) && column.coding.step > 0,
            "a column's coding does not suit its type");
  return column;
}

BlockStats ReadBlockCodes(const Coding& coding, ByteReader& in) {
  BlockStats block;
  block.low = in.Varint();
  block.high = block.low + in.Varint();
  block.top = in.Fixed<uint8_t>() != 0 ? coding.null_code : block.high;
  in.Expect(block.low <= block.high && block.high <= coding.null_code, "a code is out of range");
  return block;
}

Extent ReadExtent(ByteReader& in, const SegmentInfo& info, uint64_t& offset) {
  const uint64_t end = info.file_bytes - info.footer_bytes;
  Extent extent = {.offset = offset, .size = in.Varint()};
  in.Expect(offset <= end && extent.size <= end - offset, "a block lies outside the file");
  if (extent.size > 0) extent.checksum = in.Fixed<uint64_t>();
  offset += extent.size;
  return extent;
}

}  // namespace quern::internal
