#include "segment/segment.h"

#include <algorithm>

#include "segment/segment_column.h"

namespace quern::internal {

Segment::Segment(SegmentInfo info, Store& store, BlockCache& cache)
    : info_(std::move(info)), store_(store), cache_(cache) {}

Segment::~Segment() = default;

const SegmentColumn* Segment::FindColumn(ColumnId id) const {
  const auto rest = ColumnsFrom(id);
  return !rest.empty() && rest[0]->id() == id ? rest[0].get() : nullptr;
}

std::span<const std::unique_ptr<SegmentColumn>> Segment::PathColumns() const {
  return ColumnsFrom(kFirstPathColumn);
}

std::span<const std::unique_ptr<SegmentColumn>> Segment::ColumnsFrom(ColumnId id) const {
  if (!open_.load(std::memory_order_acquire)) {
    const std::lock_guard lock(opening_);
    if (!open_) columns_ = ReadColumns();
    open_ = true;
  }
  const auto found = std::partition_point(columns_.begin(), columns_.end(),
                                          [id](const auto& column) { return column->id() < id; });
  return {found, columns_.end()};
}

WantedPiece Segment::WantFooter() const {
  return {{info_.file, info_.file_bytes - info_.footer_bytes, info_.footer_bytes,
           info_.footer_checksum},
          open_};
}

Piece Segment::PieceOf(const Extent& extent) const {
  return {info_.file, extent.offset, extent.size, extent.checksum};
}

void Segment::Verify() const {
  const std::string expected = SegmentHeader();
  Read({.size = expected.size(), .checksum = Checksum(expected)}, [](ByteReader&) {});
  for (const std::unique_ptr<SegmentColumn>& column : ReadColumns()) column->Verify();
}

std::vector<std::unique_ptr<SegmentColumn>> Segment::ReadColumns() const {
  std::vector<std::unique_ptr<SegmentColumn>> columns;
  const Extent extent = {info_.file_bytes - info_.footer_bytes, info_.footer_bytes,
                         info_.footer_checksum};
  Read(extent, [&](ByteReader& in) {
    for (ColumnFooter& footer :
         ReadFooter(in.Raw(extent.size), info_, store_.Describe(info_.file))) {
      columns.push_back(std::make_unique<SegmentColumn>(*this, std::move(footer)));
    }
  });
  std::sort(columns.begin(), columns.end(),
            [](const auto& a, const auto& b) { return a->id() < b->id(); });
  return columns;
}

void Segment::Read(const Extent& extent, absl::FunctionRef<void(ByteReader&)> parse) const {
  const auto bytes = std::make_unique_for_overwrite<char[]>(extent.size);
  store_.ReadPiece(PieceOf(extent), bytes.get());
  const std::string name = store_.Describe(info_.file);
  ByteReader in({bytes.get(), extent.size}, name);
  in.Expect(Checksum({bytes.get(), extent.size}) == extent.checksum, "a checksum does not match");
  parse(in);
}

}  // namespace quern::internal
