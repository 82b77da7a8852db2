#include "segment/block_reader.h"

namespace quern::internal {
namespace {

constexpr uint32_t kNoBlock = UINT32_MAX;

PageSet PagesOfRows(const Selection& rows, const BlockStats& stats) {
  // With more rows than this, assume that every page between the first and the last is needed.
  constexpr size_t kMostRowsLookedAt = 4096;
  const int shift = stats.page_shift;
  if (rows.positions == nullptr || rows.count > kMostRowsLookedAt) {
    const auto last_page = static_cast<int>(rows[rows.count - 1] >> shift);
    return simd::LowBits(last_page + 1) & ~PageSet{0} << (rows[0] >> shift);
  }
  PageSet pages = 0;
  for (size_t i = 0; i < rows.count; ++i) pages |= PageSet{1} << (rows.positions[i] >> shift);
  return pages;
}

}  // namespace

simd::PackedCodes BlockReader::Read(const SegmentColumn& column, const Selection& rows) {
  const BlockStats& stats = column.stats(rows.block);
  auto* found = std::ranges::find(open_, &column, &OpenBlock::column);
  OpenBlock& open =
      found != open_.end() ? *found : open_.emplace_back(OpenBlock{&column, kNoBlock});
  if (open.block != rows.block) {
    open.cached = column.file_.cache().Find(column.blocks_[rows.block]);
    open.missing = open.cached == nullptr ? stats.extent.all_pages() : 0;
    open.block = rows.block;
  }
  if (open.missing != 0) {
    const PageSet wanted = open.missing & PagesOfRows(rows.whole ? *rows.whole : rows, stats);
    if (wanted != 0) Load(open, wanted);
  }
  const void* bytes = open.cached != nullptr ? open.cached.get() : open.buffer.get();
  return {static_cast<const char*>(bytes), stats.bits(), stats.span()};
}

void BlockReader::Load(OpenBlock& open, PageSet wanted) {
  const SegmentColumn& column = *open.column;
  BlockCache& cache = column.file_.cache();
  BlockCache::Slot& slot = column.blocks_[open.block];
  const Extent& extent = column.stats(open.block).extent;
  const size_t bytes = column.BytesOf(open.block);
  if (open_file_ == nullptr) open_file_ = column.file_.KeepOpen();

  const PageSet pages = column.pages_.Widen(extent, wanted);
  if (column.pages_.ShouldAdmit(slot, extent, pages, SlabAllocator::Footprint(bytes))) {
    open.cached = cache.Get(slot, [&] {
      const std::shared_ptr<void> memory = cache.slabs().Allocate(bytes);
      column.LoadPages(open.block, extent.all_pages(), instruction_set_,
                       static_cast<char*>(memory.get()));
      return BlockCache::Loaded{memory, SlabAllocator::Footprint(bytes)};
    });
    open.missing = 0;
    return;
  }
  if (open.buffer_bytes < bytes) {
    open.buffer = nullptr;
    open.buffer = cache.BorrowBuffer(bytes);
    open.buffer_bytes = bytes;
  }
  column.LoadPages(open.block, pages, instruction_set_, open.buffer.get());
  open.missing &= ~pages;
}

char* BlockReader::Scratch(const SegmentColumn& column) {
  if (scratch_ == nullptr)
    scratch_ = column.file_.cache().BorrowBuffer(kBlockRows * sizeof(uint64_t));
  return scratch_.get();
}

BlockReader::Unpacked BlockReader::Unpack(const SegmentColumn& column, const Selection& rows) {
  const simd::PackedCodes packed = Read(column, rows);
  const size_t width = packed.width();
  char* const scratch = Scratch(column);
  const size_t first_group = rows[0] / simd::kGroupRows;
  const size_t groups = rows[rows.count - 1] / simd::kGroupRows + 1 - first_group;
  const auto unpack_to = [&](char* out) {
    kernels_.packing->unpack(packed.FromGroup(first_group), groups, out);
  };
  if (rows.positions == nullptr) {
    unpack_to(scratch);
    return {{scratch + rows.first % simd::kGroupRows * width, width}, nullptr};
  }

  // Where enough rows are wanted, unpacking all of them beats fetching each.
  const size_t rows_in_group = rows.count / groups;
  const size_t break_even =
      packed.bits <= simd::kMostInterleavedBits ? 2 + packed.bits : 4 * packed.bits;
  if (rows_in_group < break_even) {
    kernels_.packing->gather(packed, rows.positions, rows.count, scratch);
    return {{scratch, width}, nullptr};
  }
  constexpr size_t kFewestRowsToPick = simd::kGroupRows / 5;
  if (rows_in_group < kFewestRowsToPick || rows.mask == nullptr || kernels_.pick_codes == nullptr ||
      width > sizeof(uint32_t)) {
    unpack_to(scratch + first_group * simd::kGroupRows * width);
    return {{scratch, width}, rows.positions};
  }
  unpack_to(scratch);
  // The words at either end may have rows of the slices before and after.
  const size_t first_word = rows[0] / 64;
  picked_.resize(std::max(picked_.size(), rows.count + 2 * 64 + simd::kPositionSlack));
  kernels_.pick_codes({scratch + 64 * first_word % simd::kGroupRows * width, width},
                      rows.mask + first_word, rows[rows.count - 1] / 64 + 1 - first_word,
                      picked_.data());
  const int before = std::popcount(rows.mask[first_word] & ((uint64_t{1} << rows[0] % 64) - 1));
  return {{picked_.data() + before, sizeof(uint32_t)}, nullptr};
}

simd::Codes BlockReader::Unpack(const SegmentColumn& column, size_t block) {
  const Selection rows = {static_cast<uint32_t>(block), column.RowsOf(block)};
  if (!column.stats(block).is_constant()) return Unpack(column, rows).codes;
  std::fill_n(Scratch(column), rows.count, 0);
  return {Scratch(column), 1};
}

void BlockReader::Clear() {
  open_.clear();
  open_file_ = nullptr;
}

void BlockReader::WantPages(const SegmentColumn& column, const Selection& rows,
                            WantedPieces& pieces) {
  const BlockStats& stats = column.stats(rows.block);
  if (stats.is_constant()) return;
  column.pages_.WantPages(stats.extent, column.pages_.Widen(stats.extent, PagesOfRows(rows, stats)),
                          BlockCache::Holds(column.blocks_[rows.block]), pieces);
}

void BlockReader::WantTable(const SegmentColumn& column, const Selection& rows,
                            WantedPieces& pieces) {
  const BlockStats& stats = column.stats(rows.block);
  if (!IsCached(column, rows.block) &&
      column.pages_.Widen(stats.extent, PagesOfRows(rows, stats)) != stats.extent.all_pages()) {
    column.pages_.WantTable(pieces);
  }
}

}  // namespace quern::internal
