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

template <typename Code>
void Gather(const Code* __restrict codes, Rows rows, Code* __restrict out) {
  constexpr size_t kAhead = 32;
  size_t i = 0;
  for (; i + kAhead < rows.size(); ++i) {
    __builtin_prefetch(codes + rows[i + kAhead]);
    out[i] = codes[rows[i]];
  }
  for (; i < rows.size(); ++i) out[i] = codes[rows[i]];
}

// Encodes one column, in the segment's order of rows.
class ColumnWriter {
 public:
  ColumnWriter(const StoredColumn& stored, const CodedColumn& coded, Rows order, size_t rows)
      : footer_{.id = stored.id, .type = stored.type, .coding = coded.coding} {
    if (coded.coding.kind == Coding::Kind::kDictionary) {
      footer_.dictionary = Add(head_, encoder_.EncodeDictionary(coded.dictionary));
    }
    const size_t blocks = CeilDiv(rows, kBlockRows);
    constexpr uint64_t kFewestIndexedCodes = 256;
    if (coded.coding.kind == Coding::Kind::kDictionary && blocks > 1 &&
        coded.coding.null_code >= kFewestIndexedCodes) {
      present_.resize(blocks * (coded.coding.null_code + 1));
    }
    coded.codes.With([&]<typename Code>(const Code* codes) {
      std::vector<Code> gathered(order.empty() ? 0 : std::min(rows, kBlockRows));
      for (size_t first = 0; first < rows; first += kBlockRows) {
        const size_t count = std::min(kBlockRows, rows - first);
        if (!order.empty()) Gather(codes, order.subspan(first, count), gathered.data());
        AddBlock(std::span(order.empty() ? codes + first : gathered.data(), count));
      }
    });
    AddBlockIndex();
  }

  ColumnFooter& footer() { return footer_; }
  size_t size() const { return head_.size() + blocks_.size(); }
  void MoveTo(std::string& file) {
    file += std::exchange(head_, {});
    file += std::exchange(blocks_, {});
  }

 private:
  static Extent Add(std::string& to, std::string_view bytes) {
    to += bytes;
    return {.size = bytes.size(), .checksum = Checksum(bytes)};
  }

  template <typename Code>
  void AddBlock(std::span<const Code> codes) {
    const auto null_code = static_cast<Code>(footer_.coding.null_code);
    Code low = codes[0];
    Code high = 0;
    Code top = 0;
    for (const Code code : codes) {
      low = std::min(low, code);
      high = std::max(high, code == null_code ? Code{0} : code);
      top = std::max(top, code);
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
      for (const Code code : codes) present_[start + code] = true;
    }
    footer_.blocks.push_back(stats);
  }

  // Stored only if it would let a search for the average value skip most of the blocks that their
  // least and greatest codes do not, and is small beside them.
  void AddBlockIndex() {
    std::vector<uint32_t> members;
    for (uint32_t i = 0; i < present_.size(); ++i) {
      if (present_[i]) members.push_back(i);
    }
    uint64_t within_stats = 0;
    for (const BlockStats& block : footer_.blocks) within_stats += block.high - block.low + 1;
    if (members.empty() || 2 * members.size() > within_stats) return;
    RowSet index;
    index.Add(members);
    ByteWriter out;
    index.Write(out);
    if (4 * out.size() <= blocks_.size()) footer_.block_index = Add(head_, out.bytes());
  }

  ColumnFooter footer_;
  Encoder encoder_;
  std::string head_;  // The dictionary and the block index.
  std::string blocks_;
  std::vector<bool> present_;
};

// Adds writers for the paths that a JSON column's documents share.
void WritePaths(ColumnId id, const CodedColumn& documents, Rows order, size_t rows,
                const Context& context, std::vector<std::optional<ColumnWriter>>& writers) {
  const std::vector<CodedPath> paths = CodeSharedPaths(documents, rows, context);
  const size_t first = writers.size();
  writers.resize(first + paths.size());
  context.ForEach(paths.size(), [&](size_t i) {
    const StoredColumn column = {static_cast<ColumnId>(kFirstPathColumn + first + i),
                                 paths[i].type};
    writers[first + i].emplace(column, paths[i].coded, order, rows);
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
  workers.ForEach(coded.size(),
                  [&](size_t c) { coded[c] = impl_->buffers[c].Finish(chunks, rows); });

  BuiltSegment built{SegmentHeader(), {.rows = rows, .sort_key = shape.sort_key}};
  if (shape.time_column) {
    const size_t c = impl_->PositionOf(*shape.time_column);
    built.info.time = SpanOf(coded[c], shape.columns[c].type);
  }
  std::vector<SortColumn> key;
  for (const ColumnId id : shape.sort_key) {
    const CodedColumn& column = coded[impl_->PositionOf(id)];
    key.push_back({{column.codes.data(), column.codes.width()}, column.coding.null_code});
  }
  const std::vector<uint32_t> order = OrderOfRows(key, rows);

  std::vector<std::optional<ColumnWriter>> writers(coded.size());
  for (size_t c = 0; c < coded.size(); ++c) {
    if (shape.columns[c].type != TypeId::kJson) continue;
    WritePaths(shape.columns[c].id, coded[c], order, rows, workers, writers);
  }
  workers.ForEach(coded.size(), [&](size_t c) {
    writers[c].emplace(shape.columns[c], std::exchange(coded[c], {}), order, rows);
  });

  std::vector<ColumnFooter> footers;
  size_t body_bytes = built.bytes.size();
  for (std::optional<ColumnWriter>& writer : writers) {
    footers.push_back(std::move(writer->footer()));
    body_bytes += writer->size();
  }
  const std::string footer = WriteFooter(footers);
  built.bytes.reserve(body_bytes + footer.size());
  for (std::optional<ColumnWriter>& writer : writers) writer->MoveTo(built.bytes);
  built.bytes += footer;
  built.info.file_bytes = built.bytes.size();
  built.info.footer_bytes = footer.size();
  built.info.footer_checksum = Checksum(footer);
  return built;
}

}  // namespace quern::internal
