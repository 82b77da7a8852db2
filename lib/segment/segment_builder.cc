#include "segment/segment_builder.h"

#include <atomic>
#include <deque>
#include <numeric>

#include "base/error.h"
#include "segment/column_buffer.h"
#include "segment/encoding.h"
#include "segment/json_paths.h"
#include "segment/row_order.h"
#include "segment/row_set.h"

namespace quern::internal {
namespace {

// A small piece joins the one before, since each takes a call to write.
void AddPiece(std::vector<std::string>& pieces, std::string piece) {
  constexpr size_t kSmall = 16 << 10;
  if (piece.size() < kSmall && !pieces.empty() && pieces.back().size() < 8 * kSmall) {
    pieces.back() += piece;
  } else {
    pieces.push_back(std::move(piece));
  }
}

// Encodes one column, whose rows are in the segment's order.
class ColumnWriter {
 public:
  ColumnWriter(const StoredColumn& stored, const CodedColumn& coded, size_t rows)
      : footer_{.id = stored.id, .type = stored.type, .coding = coded.coding} {
    if (coded.coding.kind == Coding::Kind::kDictionary) {
      footer_.dictionary = Add(head_, encoder_.EncodeDictionary(coded.dictionary));
    }
    const size_t blocks = CeilDiv(rows, kBlockRows);
    constexpr uint64_t kFewestIndexedCodes = 256;
    if (coded.coding.kind == Coding::Kind::kDictionary && blocks > 1 &&
        coded.coding.null_code >= kFewestIndexedCodes) {
      present_.resize(CeilDiv(blocks * (coded.coding.null_code + 1), 64));
    }
    coded.codes.With([&]<typename Code>(const Code* codes) {
      for (size_t first = 0; first < rows; first += kBlockRows) {
        AddBlock(std::span(codes + first, std::min(kBlockRows, rows - first)));
      }
    });
    AddBlockIndex();
  }

  ColumnFooter& footer() { return footer_; }
  void MoveTo(std::vector<std::string>& file) {
    for (std::string& piece : head_) AddPiece(file, std::move(piece));
    for (std::string& piece : blocks_) AddPiece(file, std::move(piece));
  }

 private:
  static Extent Add(std::vector<std::string>& to, std::string bytes) {
    to.push_back(std::move(bytes));
    return {.size = to.back().size(), .checksum = Checksum(to.back())};
  }

  template <typename Code>
  void AddBlock(std::span<const Code> codes) {
    const auto null_code = static_cast<Code>(footer_.coding.null_code);
    Code low = codes[0];
    Code top = 0;
    for (const Code code : codes) {
      low = code < low ? code : low;
      top = code > top ? code : top;
    }
    Code high = top;
    if (top == null_code) {
      high = 0;
      for (const Code code : codes) high = std::max<Code>(high, code * (code != null_code));
    }
    BlockStats stats{.low = low, .high = std::max(low, high), .top = top};
    if (!stats.is_constant()) {
      const PackedNumbers offsets(codes.size(), top - low);
      offsets.With([&]<typename Offset>(Offset* out) {
        std::transform(codes.begin(), codes.end(), out,
                       [low](Code code) { return static_cast<Offset>(code - low); });
      });
      stats.extent =
          Add(blocks_, encoder_.EncodeBlock({offsets.data(), offsets.width()}, codes.size()));
    }
    if (!present_.empty()) {
      const size_t start = footer_.blocks.size() * (footer_.coding.null_code + 1);
      uint64_t* const present = present_.data();
      for (const Code code : codes)
        present[(start + code) / 64] |= uint64_t{1} << (start + code) % 64;
    }
    footer_.blocks.push_back(stats);
  }

  // Stored only if it would let a search for the average value skip most of the blocks that their
  // least and greatest codes do not, and is small beside them.
  void AddBlockIndex() {
    std::vector<uint32_t> members;
    for (uint32_t word = 0; word < present_.size(); ++word) {
      for (uint64_t bits = present_[word]; bits != 0; bits &= bits - 1) {
        members.push_back(64 * word + std::countr_zero(bits));
      }
    }
    uint64_t within_stats = 0;
    uint64_t block_bytes = 0;
    for (const BlockStats& block : footer_.blocks) {
      within_stats += block.high - block.low + 1;
      block_bytes += block.extent.size;
    }
    if (members.empty() || 2 * members.size() > within_stats) return;
    RowSet index;
    index.Add(members);
    ByteWriter out;
    index.Write(out);
    if (4 * out.size() <= block_bytes) footer_.block_index = Add(head_, out.bytes());
  }

  ColumnFooter footer_;
  Encoder encoder_;
  std::vector<std::string> head_;  // The dictionary and the block index.
  std::vector<std::string> blocks_;
  std::vector<uint64_t> present_;  // A bit for each block and code.
};

// Adds writers for the paths that a JSON column's documents share.
void WritePaths(ColumnId id, const CodedColumn& documents, size_t rows, const Context& context,
                std::vector<std::optional<ColumnWriter>>& writers) {
  const std::vector<CodedPath> paths = CodeSharedPaths(documents, rows, context);
  const size_t first = writers.size();
  writers.resize(first + paths.size());
  context.ForEach(paths.size(), [&](size_t i) {
    const StoredColumn column = {static_cast<ColumnId>(kFirstPathColumn + first + i),
                                 paths[i].type};
    writers[first + i].emplace(column, paths[i].coded, rows);
    writers[first + i]->footer().origin = {id, paths[i].path};
  });
}

TimeSpan SpanOf(const CodedColumn& column, Type type) {
  const int64_t unit = type == TypeId::kDate ? kMicrosPerDay : 1;
  const auto time_of = [&](uint64_t code) {
    const bool listed = column.coding.kind == Coding::Kind::kDictionary;
    return unit * (listed ? column.dictionary.At<int64_t>(code) : column.coding.NumberOf(code));
  };
  return {time_of(0), time_of(column.coding.null_code - 1) + 1};
}

}  // namespace

struct SegmentBuilder::Impl {
  size_t PositionOf(ColumnId id) const {
    const auto found = std::find_if(shape.columns.begin(), shape.columns.end(),
                                    [id](const StoredColumn& column) { return column.id == id; });
    QUERN_CHECK(found != shape.columns.end());
    return found - shape.columns.begin();
  }

  SegmentShape shape;
  std::deque<ColumnBuffer> buffers;
  std::mutex mutex;
  std::vector<uint64_t> pieces;  // Of each chunk.
  std::atomic<size_t> rows = 0;
  std::atomic<size_t> bytes = 0;
};

SegmentBuilder::SegmentBuilder(SegmentShape shape) : impl_(std::make_unique<Impl>()) {
  impl_->shape = std::move(shape);
  for (const StoredColumn& column : impl_->shape.columns) impl_->buffers.emplace_back(column.type);
}

SegmentBuilder::~SegmentBuilder() = default;

void SegmentBuilder::Append(const Batch& batch) {
  if (batch.rows == 0) return;
  std::unique_lock lock(impl_->mutex);
  const size_t chunk = impl_->pieces.size();
  impl_->pieces.push_back(batch.piece);
  lock.unlock();
  // Each batch starts at another column, so that threads seldom meet at a column's lock.
  const size_t columns = batch.columns.size();
  size_t bytes = 0;
  for (size_t i = 0, start = HashWord(chunk) >> 32; i < columns; ++i) {
    const size_t c = (start + i) % columns;
    bytes += impl_->buffers[c].Append(chunk, batch.columns[c]);
  }
  impl_->rows += batch.rows;
  impl_->bytes += bytes;
}

size_t SegmentBuilder::rows() const { return impl_->rows; }

size_t SegmentBuilder::Bytes() const { return impl_->bytes; }

BuiltSegment SegmentBuilder::Finish(const Context& context) && {
  const SegmentShape& shape = impl_->shape;
  const size_t rows = impl_->rows;
  QUERN_CHECK(rows > 0 && rows <= kMaxSegmentRows);
  std::vector<uint32_t> chunks(impl_->pieces.size());
  std::iota(chunks.begin(), chunks.end(), 0);
  std::stable_sort(chunks.begin(), chunks.end(),
                   [&](uint32_t a, uint32_t b) { return impl_->pieces[a] < impl_->pieces[b]; });

  Context workers = context;
  if (rows < kBatchRows) workers.pool = nullptr;
  std::vector<CodedColumn> coded(shape.columns.size());
  std::vector<size_t> keys;
  for (const ColumnId id : shape.sort_key) {
    if (std::ranges::count(keys, impl_->PositionOf(id)) == 0) keys.push_back(impl_->PositionOf(id));
  }
  workers.ForEach(keys.size(),
                  [&](size_t k) { coded[keys[k]] = impl_->buffers[keys[k]].Finish(chunks, rows); });
  std::vector<SortColumn> key;
  for (const size_t c : keys) {
    key.push_back({{coded[c].codes.data(), coded[c].codes.width()}, coded[c].coding.null_code});
  }
  const std::vector<uint32_t> places = PlacesOfRows(key, rows);

  BuiltSegment built{{SegmentHeader()}, {.rows = rows, .sort_key = shape.sort_key}};
  std::vector<std::optional<ColumnWriter>> writers(coded.size());
  // The largest first, so that the threads end together.
  std::vector<size_t> columns(coded.size());
  std::iota(columns.begin(), columns.end(), 0);
  std::ranges::sort(columns, std::greater(), [&](size_t c) { return impl_->buffers[c].bytes(); });
  workers.ForEach(columns.size(), [&](size_t i) {
    const size_t c = columns[i];
    const StoredColumn& column = shape.columns[c];
    if (std::ranges::count(keys, c) == 0) {
      coded[c] = impl_->buffers[c].Finish(chunks, rows, places);
    } else if (!places.empty()) {
      coded[c].codes.Scatter(places);
    }
    if (column.id == shape.time_column) built.info.time = SpanOf(coded[c], column.type);
    writers[c].emplace(column, coded[c], rows);
    if (column.type != TypeId::kJson) coded[c] = {};
  });
  for (size_t c = 0; c < coded.size(); ++c) {
    if (shape.columns[c].type != TypeId::kJson) continue;
    WritePaths(shape.columns[c].id, std::exchange(coded[c], {}), rows, workers, writers);
  }

  std::vector<ColumnFooter> footers;
  for (std::optional<ColumnWriter>& writer : writers) {
    footers.push_back(std::move(writer->footer()));
    writer->MoveTo(built.pieces);
  }
  const std::string footer = WriteFooter(footers);
  AddPiece(built.pieces, footer);
  for (const std::string& piece : built.pieces) built.info.file_bytes += piece.size();
  built.info.footer_bytes = footer.size();
  built.info.footer_checksum = Checksum(footer);
  return built;
}

}  // namespace quern::internal
