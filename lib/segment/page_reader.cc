#include "segment/page_reader.h"

#include <array>

namespace quern::internal {
namespace {

// A call to read takes about as long as copying this many bytes more.
constexpr size_t kCostOfCall = 4096;

size_t CountRuns(PageSet pages) { return std::popcount(pages & ~(pages << 1)); }

// In bytes read, if the pages are equally large and all of them take `bytes`.
size_t CostOfReading(const Extent& extent, PageSet pages, size_t bytes) {
  return bytes * std::popcount(pages) / extent.pages + kCostOfCall * CountRuns(pages);
}

}  // namespace

PageSet PageReader::Widen(const Extent& extent, PageSet wanted) const {
  if (extent.size <= kCostOfCall * extent.pages) wanted |= wanted << 1 & wanted >> 1;
  const bool saves_a_quarter = 4 * CostOfReading(extent, wanted, extent.size) <= 3 * extent.size;
  return saves_a_quarter && !file_.store().HasCopyOf(file_.PieceOf(extent)) ? wanted
                                                                            : extent.all_pages();
}

bool PageReader::ShouldAdmit(BlockCache::Slot& slot, const Extent& extent, PageSet pages,
                             size_t bytes) const {
  // A partial read counts for more than its bytes: it also consults the page table, and it mostly
  // serves a short query, whose time it then dominates.
  constexpr size_t kWeightOfPart = 3;
  // Fetching a whole extent from a remote store again costs far more than keeping it.
  constexpr size_t kWeightOfRemote = 4;
  size_t cost = CostOfReading(extent, extent.all_pages(), bytes);
  if (pages != extent.all_pages()) {
    cost = std::min(cost, kWeightOfPart * CostOfReading(extent, pages, bytes));
  } else if (file_.store().is_remote()) {
    cost *= kWeightOfRemote;
  }
  return file_.cache().ShouldAdmit(slot, cost, bytes);
}

PageReader::Table PageReader::ReadTable() const {
  return std::static_pointer_cast<const std::string>(file_.cache().Get(table_slot_, [this] {
    return BlockCache::Loaded{std::make_shared<const std::string>(file_.Read(page_table_)),
                              sizeof(std::string) + page_table_.size};
  }));
}

Piece PageReader::PieceOfPage(const Table& table, const Extent& extent, size_t page) const {
  const auto entry_of = [&](size_t i) {
    return LoadUnaligned<PageEntry>(table->data() + (extent.first_page + i) * sizeof(PageEntry));
  };
  const uint32_t start = page == 0 ? 0 : entry_of(page - 1).end;
  const PageEntry entry = entry_of(page);
  ByteReader({}, file_.description())
      .Expect(start < entry.end && entry.end <= extent.size, "a page lies outside its extent");
  return file_.PieceOf({extent.offset + start, entry.end - start, entry.checksum});
}

void PageReader::Read(const Extent& extent, PageSet pages, char* out) const {
  if (pages == extent.all_pages()) return file_.Read({{file_.PieceOf(extent)}}, out);
  if (file_.store().is_remote()) {
    WantedPieces pieces;
    WantPages(extent, pages, /*is_cached=*/false, pieces);
    FetchMissing(std::move(pieces));
  }
  ReadSomePages(extent, pages, out);
}

void PageReader::ReadSomePages(const Extent& extent, PageSet pages, char* out) const {
  const Table table = ReadTable();
  std::array<Piece, kMostPages> run;
  size_t length = 0;
  ForEachPage(pages, [&](size_t page) {
    run[length++] = PieceOfPage(table, extent, page);
    if ((pages >> page & 2) != 0) return;
    file_.Read({run.data(), std::exchange(length, 0)}, out + (run[0].offset - extent.offset));
  });
}

void PageReader::Parse(const Extent& extent, PageSet pages, const char* bytes,
                       absl::FunctionRef<void(size_t, ByteReader&)> parse) const {
  const Table table = pages == extent.all_pages() ? nullptr : ReadTable();
  ByteReader in({bytes, extent.size}, file_.description());
  ForEachPage(pages, [&](size_t page) {
    if (table != nullptr) {
      const Piece piece = PieceOfPage(table, extent, page);
      in = {{bytes + (piece.offset - extent.offset), piece.size}, file_.description()};
    }
    parse(page, in);
  });
}

void PageReader::WantTable(WantedPieces& pieces) const {
  pieces.push_back({file_.PieceOf(page_table_), BlockCache::Holds(table_slot_)});
}

void PageReader::WantPages(const Extent& extent, PageSet pages, bool is_cached,
                           WantedPieces& pieces) const {
  if (is_cached || pages == extent.all_pages()) {
    return pieces.push_back({file_.PieceOf(extent), is_cached});
  }
  const Table table = ReadTable();
  ForEachPage(pages, [&](size_t page) { pieces.push_back({PieceOfPage(table, extent, page)}); });
}

void PageReader::FetchMissing(WantedPieces pieces) const {
  std::erase_if(pieces, [this](const WantedPiece& wanted) {
    return wanted.is_decoded || file_.store().HasCopyOf(wanted.piece);
  });
  file_.store().Prefetch(pieces);
}

void PageReader::VerifyTable() const {
  if (page_table_.size > 0) file_.Read(page_table_);
}

void PageReader::Verify(const Extent& extent) const {
  const std::string bytes = file_.Read(extent);
  const Table table = extent.pages > 1 ? ReadTable() : nullptr;
  for (size_t page = 0; table != nullptr && page < extent.pages; ++page) {
    const Piece piece = PieceOfPage(table, extent, page);
    ByteReader({}, file_.description())
        .Expect(Checksum({&bytes[piece.offset - extent.offset], piece.size}) == piece.checksum,
                "a page's checksum does not match");
  }
}

}  // namespace quern::internal
