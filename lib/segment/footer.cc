#include "segment/footer.h"

#include "base/error.h"
#include "column/serialize.h"

namespace quern::internal {
namespace {

constexpr std::string_view kSegmentMagic = "QSEG";
constexpr uint32_t kSegmentVersion = 1;

void WriteExtent(const Extent& extent, ByteWriter& out) {
  out.Varint(extent.size);
  if (extent.size > 0) out.Fixed(extent.checksum);
}

bool Suits(const Coding& coding, Type type) {
  switch (coding.kind) {
    case Coding::Kind::kInteger:
      return PhysicalOf(type) == Physical::kInt || PhysicalOf(type) == Physical::kWide;
    case Coding::Kind::kScaled:
    case Coding::Kind::kFloatBits:
      return IsFloat(type) && coding.exponent <= Coding::kLargestExponent;
    case Coding::Kind::kDictionary:
      return coding.null_code <= kMaxSegmentRows;
  }
  return false;
}

class FooterReader {
 public:
  FooterReader(ByteReader& in, const SegmentInfo& info)
      : in_(in),
        blocks_(CeilDiv(info.rows, kBlockRows)),
        end_(info.file_bytes - info.footer_bytes) {}

  ColumnFooter ReadColumn() {
    ColumnFooter column;
    column.id = static_cast<ColumnId>(in_.Varint());
    column.type = ReadType(in_);
    if (column.id >= kFirstPathColumn) {
      column.origin = {static_cast<ColumnId>(in_.Varint()), std::string(in_.Text())};
    }
    column.coding = {.kind = in_.Fixed<Coding::Kind>(),
                     .base = in_.Signed(),
                     .step = in_.Varint(),
                     .exponent = in_.Fixed<uint8_t>(),
                     .null_code = in_.Varint()};
    in_.Expect(Suits(column.coding, column.type) && column.coding.step > 0,
               "a column's coding does not suit its type");
    column.dictionary = ReadExtent();
    column.block_index = ReadExtent();
    for (size_t i = 0; i < blocks_; ++i) column.blocks.push_back(ReadBlock(column.coding));
    return column;
  }

  bool at_end() const { return offset_ == end_ && in_.remaining() == 0; }

 private:
  Extent ReadExtent() {
    Extent extent{.offset = offset_, .size = in_.Varint()};
    in_.Expect(offset_ <= end_ && extent.size <= end_ - offset_, "a block lies outside the file");
    if (extent.size > 0) extent.checksum = in_.Fixed<uint64_t>();
    offset_ += extent.size;
    return extent;
  }

  BlockStats ReadBlock(const Coding& coding) {
    BlockStats block;
    block.low = in_.Varint();
    block.high = block.low + in_.Varint();
    block.top = in_.Fixed<uint8_t>() != 0 ? coding.null_code : block.high;
    in_.Expect(block.low <= block.high && block.high <= coding.null_code, "a code is out of range");
    block.extent = ReadExtent();
    return block;
  }

  ByteReader& in_;
  const size_t blocks_;
  const uint64_t end_;
  uint64_t offset_ = SegmentHeader().size();
};

}  // namespace

double Coding::divisor() const {
  static constexpr double kPowers[kLargestExponent + 1] = {1,   1e1, 1e2, 1e3, 1e4,
                                                           1e5, 1e6, 1e7, 1e8, 1e9};
  return kPowers[exponent];
}

std::string SegmentHeader() {
  ByteWriter out;
  out.Raw(kSegmentMagic);
  out.Fixed(kSegmentVersion);
  return std::move(out.bytes());
}

void CheckSegmentHeader(ByteReader& header, std::string_view file) {
  header.Expect(header.Raw(kSegmentMagic.size()) == kSegmentMagic, "it is not a segment");
  const auto version = header.Fixed<uint32_t>();
  if (version != kSegmentVersion) {
    Fail(ErrorCode::kUnsupported, file, " has format version ", version,
         ", and this Quern reads only version ", kSegmentVersion, "; use a newer Quern");
  }
}

std::string WriteFooter(std::span<const ColumnFooter> columns) {
  ByteWriter out;
  out.Raw(SegmentHeader());  // Again, so that one checksummed read opens a segment.
  out.Varint(columns.size());
  for (const ColumnFooter& column : columns) {
    out.Varint(column.id);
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
    WriteExtent(column.dictionary, out);
    WriteExtent(column.block_index, out);
    for (const BlockStats& block : column.blocks) {
      out.Varint(block.low);
      out.Varint(block.high - block.low);
      out.Fixed<uint8_t>(block.top == column.coding.null_code);
      WriteExtent(block.extent, out);
    }
  }
  return std::move(out.bytes());
}

std::vector<ColumnFooter> ReadFooter(std::string_view bytes, const SegmentInfo& info,
                                     std::string_view file) {
  ByteReader in(bytes, file);
  CheckSegmentHeader(in, file);
  FooterReader reader(in, info);
  std::vector<ColumnFooter> columns;
  for (size_t left = in.Count(); left > 0; --left) columns.push_back(reader.ReadColumn());
  in.Expect(reader.at_end(), "its footer does not account for its size");
  return columns;
}

}  // namespace quern::internal
