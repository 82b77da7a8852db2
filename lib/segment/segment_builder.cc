#include "segment/segment_builder.h"

#include <atomic>
#include <deque>
#include <numeric>

#include "base/error.h"
#include "base/mutex.h"
#include "segment/column_buffer.h"
#include "segment/column_writer.h"
#include "segment/derived_columns.h"
#include "segment/row_order.h"

namespace quern::internal {
namespace {

// Writes columns in the order in which they arrive. Add is thread-safe, and never waits for another
// thread's write: the thread that is writing also writes what others add meanwhile.
class FileAssembler {
 public:
  explicit FileAssembler(NewFile& file) : file_(file) { Put(SegmentHeader()); }

  void Add(EncodedColumn column) {
    const MutexLock lock(mutex_);
    column.footer.offset = planned_size_;
    for (const std::string& piece : column.pieces) planned_size_ += piece.size();
    footers_.push_back(std::move(column.footer));
    std::ranges::move(column.pieces, std::back_inserter(unwritten_));
    if (std::exchange(is_writing_, true)) return;
    while (!unwritten_.empty()) {
      const std::vector<std::string> pieces = std::exchange(unwritten_, {});
      const MutexUnlock unlock(mutex_);
      for (const std::string& piece : pieces) Put(piece);
    }
    is_writing_ = false;
  }

  size_t columns() const { return footers_.size(); }

  void Finish(SegmentInfo& info) {
    const std::string footer = WriteFooter(footers_);
    Put(footer);
    info.file_bytes = size_;
    info.footer_bytes = footer.size();
    info.footer_checksum = Checksum(footer);
  }

 private:
  void Put(std::string_view bytes) {
    file_.Add(bytes);
    size_ += bytes.size();
  }

  NewFile& file_;
  uint64_t size_ = 0;
  Mutex mutex_;
  uint64_t planned_size_ ABSL_GUARDED_BY(mutex_) =
      SegmentHeader().size();          // Includes `unwritten_`.
  std::vector<ColumnFooter> footers_;  // Add holds the mutex for it; the rest run alone.
  std::vector<std::string> unwritten_ ABSL_GUARDED_BY(mutex_);
  bool is_writing_ ABSL_GUARDED_BY(mutex_) = false;
};

// Its id is given when it is added to the file.
EncodedColumn EncodeDerived(ColumnId source, const DerivedColumn& derived, size_t rows,
                            const Context& context) {
  EncodedColumn encoded =
      EncodeColumn({kFirstPathColumn, derived.type}, derived.coded, rows, context.instruction_set);
  encoded.footer.origin = {source, derived.path};
  return encoded;
}

void AddDerived(EncodedColumn column, FileAssembler& file) {
  column.footer.id = static_cast<ColumnId>(kFirstPathColumn + file.columns());
  file.Add(std::move(column));
}

void AddJsonPaths(ColumnId id, const CodedColumn& documents, size_t rows, const Context& context,
                  FileAssembler& file) {
  const std::vector<DerivedColumn> paths = DeriveJsonPaths(documents, rows, context);
  std::vector<EncodedColumn> encoded(paths.size());
  context.ForEach(paths.size(),
                  [&](size_t i) { encoded[i] = EncodeDerived(id, paths[i], rows, context); });
  for (EncodedColumn& column : encoded) AddDerived(std::move(column), file);
}

TimeSpan SpanOf(const CodedColumn& column, Type type) {
  const int64_t unit = type == TypeId::kDate ? kMicrosPerDay : 1;
  const auto time_of = [&](uint64_t code) {
    const bool listed = column.coding.has_dictionary();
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
  Mutex mutex;
  std::vector<uint64_t> pieces;  // Of each chunk.
  std::atomic<size_t> rows = 0;
  std::atomic<size_t> bytes = 0;
};

SegmentBuilder::SegmentBuilder(SegmentShape shape, InstructionSet instruction_set)
    : impl_(std::make_unique<Impl>()) {
  impl_->shape = std::move(shape);
  for (const StoredColumn& column : impl_->shape.columns) {
    impl_->buffers.emplace_back(column.type, instruction_set);
  }
}

SegmentBuilder::~SegmentBuilder() = default;

void SegmentBuilder::Append(const Batch& batch) {
  if (batch.rows == 0) return;
  const size_t chunk = [&] {
    const MutexLock lock(impl_->mutex);
    impl_->pieces.push_back(batch.piece);
    return impl_->pieces.size() - 1;
  }();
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

SegmentInfo SegmentBuilder::Finish(NewFile& file, ColumnOrder order, const Context& context) && {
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
  workers.ForEach(keys.size(), [&](size_t k) {
    coded[keys[k]] = impl_->buffers[keys[k]].FinishSortKey(chunks, rows);
  });
  std::vector<SortColumn> key;
  for (const size_t c : keys) {
    key.push_back({{coded[c].codes.data(), coded[c].codes.width()}, coded[c].coding.null_code});
  }
  const std::vector<uint32_t> places = PlacesOfRows(key, rows);

  SegmentInfo info = {.rows = rows, .sort_key = shape.sort_key};
  FileAssembler assembler(file);
  std::vector<EncodedColumn> held(order == ColumnOrder::kAsInShape ? coded.size() : 0);
  std::vector<std::optional<EncodedColumn>> lengths(coded.size());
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
    if (column.id == shape.time_column) info.time = SpanOf(coded[c], column.type);
    EncodedColumn encoded = EncodeColumn(column, coded[c], rows, context.instruction_set);
    if (column.type == TypeId::kVarchar &&
        coded[c].coding.kind == Coding::Kind::kUnsortedDictionary) {
      lengths[c] = EncodeDerived(column.id, DeriveLengths(coded[c], rows, context), rows, context);
    }
    if (column.type != TypeId::kJson) coded[c] = {};
    if (order == ColumnOrder::kAsFinished) return assembler.Add(std::move(encoded));
    held[c] = std::move(encoded);
  });
  for (EncodedColumn& column : held) assembler.Add(std::move(column));
  for (size_t c = 0; c < coded.size(); ++c) {
    if (lengths[c]) AddDerived(*std::move(lengths[c]), assembler);
    if (shape.columns[c].type != TypeId::kJson) continue;
    AddJsonPaths(shape.columns[c].id, std::exchange(coded[c], {}), rows, workers, assembler);
  }
  assembler.Finish(info);
  return info;
}

}  // namespace quern::internal
