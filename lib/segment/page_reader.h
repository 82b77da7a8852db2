// Reads the extents of one column: whole, or only the pages that are wanted.
#pragma once

#include "segment/segment_file.h"

namespace quern::internal {

using WantedPieces = std::vector<WantedPiece>;

// Thread-safe. The column's page table is read only once an extent is read in part.
class PageReader {
 public:
  // Both outlive it.
  PageReader(const SegmentFile& file, const Extent& page_table)
      : file_(file), page_table_(page_table) {}
  ~PageReader() { file_.cache().Forget(table_slot_); }

  const SegmentFile& file() const { return file_; }

  // The pages to read in order to get `wanted`. It adds those in small gaps, or all pages if that
  // is cheaper.
  PageSet Widen(const Extent& extent, PageSet wanted) const;
  // BlockCache::ShouldAdmit, for reading `pages` of an extent that would take `bytes` in the cache.
  bool ShouldAdmit(BlockCache::Slot& slot, const Extent& extent, PageSet pages, size_t bytes) const;

  // Puts each page at its own offset in `out`, which has room for the extent.
  void Read(const Extent& extent, PageSet pages, char* out) const;
  // After Read, calls parse(page, bytes) for each of the pages, with just that page's bytes.
  void Parse(const Extent& extent, PageSet pages, const char* bytes,
             absl::FunctionRef<void(size_t, ByteReader&)> parse) const;

  // For Store::Prefetch. Listing the pieces of some pages reads the table.
  void WantTable(WantedPieces& pieces) const;
  void WantPages(const Extent& extent, PageSet pages, bool is_cached, WantedPieces& pieces) const;
  // Has a remote store fetch, in one round trip, those of the pieces that it has no copy of.
  void FetchMissing(WantedPieces pieces) const;

  // Checks the checksum of the table, or those of the extent and of each of its pages.
  void VerifyTable() const;
  void Verify(const Extent& extent) const;

 private:
  using Table = std::shared_ptr<const std::string>;

  Table ReadTable() const;
  Piece PieceOfPage(const Table& table, const Extent& extent, size_t page) const;
  void ReadSomePages(const Extent& extent, PageSet pages, char* out) const;

  const SegmentFile& file_;
  const Extent& page_table_;
  mutable BlockCache::Slot table_slot_;
};

// Calls visit(page) for each, in order.
template <typename Visit>
void ForEachPage(PageSet pages, Visit visit) {
  for (; pages != 0; pages &= pages - 1) visit(static_cast<size_t>(std::countr_zero(pages)));
}

}  // namespace quern::internal
