#include "format/parquet/file.h"

#include <cmath>

#include "format/parquet/errors.h"
#include "format/parquet/value_decoder.h"

namespace quern::internal::parquet {
namespace {

// Nothing if the bytes are not a value of the type. A writer may cut a bound short, for one, within
// a character.
std::optional<Datum> BoundOf(const LeafType& leaf, std::string_view bytes) {
  if (leaf.physical == PhysicalType::kBoolean) {
    return bytes.size() == 1 ? std::optional(Datum::Boolean(bytes[0] != 0)) : std::nullopt;
  }
  if (leaf.width != 0 && bytes.size() != leaf.width) return std::nullopt;
  ByteReader in(bytes, "a bound");
  Vector stored = leaf.width != 0 ? ReadPlain(leaf, in, 1)
                                  : Vector::Constant(Datum::Of(TypeId::kBlob, bytes), 1);
  try {
    return FromStored(leaf, std::move(stored)).Get(0);
  } catch (const Error&) {
    return std::nullopt;
  }
}

// Before version 4, Arrow compared decimals in byte arrays wrongly.
bool MisordersDecimals(std::string_view writer) {
  constexpr std::string_view kArrow = "parquet-cpp-arrow version ";
  if (writer.starts_with("parquet-cpp version ")) return true;
  if (!writer.starts_with(kArrow)) return false;
  const std::string_view version = writer.substr(kArrow.size());
  return version.find('.') == 1 && version[0] < '4';
}

}  // namespace

File::File(const InputFile& input, MemoryBudget* memory)
    : read_(OpenForRandomReads(input)), is_remote_(input.read_remote), memory_(memory) {
  const std::string bytes = ReadFooter(input.bytes);
  footer_checksum_ = Checksum(bytes);
  footer_ = ParseFooter(bytes, memory_);
  columns_ = ParseColumns(footer_);
  CheckRowGroups();
}

std::string File::ReadFooter(uint64_t file_bytes) {
  constexpr size_t kTrailerBytes = sizeof(uint32_t) + kMagic.size();
  // Most footers fit into this, and then take one request.
  constexpr uint64_t kFirstReadBytes = 64 << 10;

  std::string tail(std::min(file_bytes, kFirstReadBytes), 0);
  Read(file_bytes - tail.size(), tail.size(), tail.data());
  if (tail.ends_with("PARE")) {
    Fail(ErrorCode::kUnsupported, "the file is encrypted; decrypt it first");
  }
  if (!tail.ends_with(kMagic) || tail.size() < kMagic.size() + kTrailerBytes) {
    std::string head(std::min<uint64_t>(file_bytes, kMagic.size()), 0);
    Read(0, head.size(), head.data());
    Fail(ErrorCode::kData, head == kMagic
                               ? "the file is cut off before its footer; fetch or write it again"
                               : "this is not a Parquet file, which starts and ends with PAR1");
  }
  const size_t size = LoadUnaligned<uint32_t>(&tail[tail.size() - kTrailerBytes]);
  ExpectIn("the footer", size <= file_bytes - kTrailerBytes - kMagic.size(),
           "it is longer than the file");
  if (size > kMaxFooterBytes) {
    Fail(ErrorCode::kLimit, "the footer takes more than ", kMaxFooterBytes / 1'000'000,
         " MB; write the file with fewer, larger row groups");
  }
  memory_.Resize(size, "the footer");
  footer_offset_ = file_bytes - kTrailerBytes - size;
  if (size + kTrailerBytes <= tail.size()) {
    return tail.substr(tail.size() - kTrailerBytes - size, size);
  }
  std::string bytes(size, 0);
  Read(footer_offset_, size, bytes.data());
  return bytes;
}

// A query that reads no column takes the number of rows on trust, so it is checked here.
void File::CheckRowGroups() const {
  const size_t leaves =
      columns_.empty() ? 0 : columns_.back().node.first_leaf + columns_.back().leaves;
  for (const RowGroup& group : footer_.groups) {
    if (group.rows == 0) continue;
    ExpectIn("the footer", group.chunks.size() == leaves,
             "a row group has other columns than the schema");
    for (const Column& column : columns_) {
      if (column.error) continue;
      const ColumnChunk& chunk = group.chunks[column.node.first_leaf];
      const bool is_flat = column.node.kind == Node::Kind::kLeaf;
      ExpectIn(
          "the footer",
          chunk.is_encrypted || (is_flat ? chunk.values == group.rows : chunk.values >= group.rows),
          "a row group and one of its columns differ in their number of rows");
    }
  }
}

bool File::HasUsableBounds(const Node& node, const Statistics& statistics) const {
  const LeafType& leaf = node.leaf;
  if (!statistics.least || !statistics.greatest || leaf.physical == PhysicalType::kInt96 ||
      leaf.type == TypeId::kNull) {
    return false;
  }
  // Every writer has ordered signed numbers alike. For other types, the file must say that it
  // follows the specification.
  const bool is_bytes = leaf.stored_type() == TypeId::kBlob;
  if (!is_bytes && !leaf.is_unsigned) return true;
  if (statistics.are_deprecated || node.first_leaf >= footer_.orders.size() ||
      footer_.orders[node.first_leaf] != ColumnOrder::kOfType) {
    return false;
  }
  if (leaf.type.id() == TypeId::kDecimal) return !MisordersDecimals(footer_.created_by);
  return leaf.type != TypeId::kInterval;
}

ValueRanges File::ValuesIn(size_t group, size_t column) const {
  using Side = ValueEdge::Side;
  ValueRanges values{{{{Side::kFirst}, {Side::kLast}}}, /*with_null=*/true};
  const Node& node = columns_[column].node;
  if (columns_[column].error || node.kind != Node::Kind::kLeaf) return values;
  const RowGroup& row_group = footer_.groups[group];
  const Statistics& statistics = row_group.chunks[node.first_leaf].statistics;
  if (statistics.nulls == static_cast<int64_t>(row_group.rows)) return {{}, /*with_null=*/true};
  values.with_null = statistics.nulls != 0 || node.type == TypeId::kNull;
  if (!HasUsableBounds(node, statistics)) return values;

  const std::optional<Datum> least = BoundOf(node.leaf, *statistics.least);
  const std::optional<Datum> greatest = BoundOf(node.leaf, *statistics.greatest);
  if (!least || !greatest || least->CompareTo(*greatest) > 0) return values;
  if (!IsFloat(node.type)) {
    values.ranges[0] = {{Side::kBefore, *least}, {Side::kAfter, *greatest}};
  } else if (!std::isnan(greatest->as<double>())) {
    // Statistics should leave out NaN, which is the greatest number here, so there is no upper
    // bound. Some writers let it in, and their comparisons with it then spoil the lower one too.
    values.ranges[0].from = {Side::kBefore, *least};
  }
  return values;
}

}  // namespace quern::internal::parquet
