#include "column/refused_row.h"
#include "format/output.h"
#include "format/parquet/column_writer.h"
#include "format/parquet/parquet.h"
#include "function/evaluate.h"

namespace quern::internal::parquet {
namespace {

constexpr size_t kRowsPerGroup = 1 << 17;
constexpr size_t kMostBytesPerGroup = 128 << 20;
// While a row group is encoded, it takes about this many times the memory of its rows.
constexpr size_t kEncodingOverhead = 2;

// Parquet's own interval has no sign and no microseconds, so an interval goes as its text.
Type WrittenTypeOf(Type type) {
  if (type.id() == TypeId::kList) return Type::List(WrittenTypeOf(type.element()));
  return type == TypeId::kInterval ? TypeId::kVarchar : type;
}

class FileWriter {
 public:
  FileWriter(const std::string& path, const Schema& schema, const Context& context)
      : schema_(schema),
        context_(context),
        most_bytes_(std::min(kMostBytesPerGroup,
                             context.memory != nullptr ? context.memory->limit() / 8 : SIZE_MAX)),
        memory_(context.memory),
        output_(path, Compression::kNone) {
    footer_.created_by = "quern";
    footer_.schema.push_back({.name = "schema", .children = schema.size()});
    footer_.orders.assign(schema.size(), ColumnOrder::kOfType);
    for (const auto& [name, type] : schema) {
      const Type written = WrittenTypeOf(type);
      casts_.push_back(MakeCast(MakeColumn(static_cast<ColumnId>(casts_.size()), type), written));
      columns_.emplace_back(Field{name, written}).AddToSchema(footer_.schema);
    }
    Put(kMagic);
  }

  // A few rows at a time, since those of a dictionary may take far more room once they are copied.
  void Append(const Batch& batch) {
    for (size_t first = 0; first < batch.rows;) {
      const size_t rows = std::min({step_rows_, batch.rows - first, kRowsPerGroup - rows_});
      const Batch part = batch.Slice(first, rows);
      size_t bytes = 0;
      for (size_t i = 0; i < columns_.size(); ++i) {
        columns_[i].Append(Evaluate(*casts_[i], part, context_));
        bytes += columns_[i].Bytes();
      }
      first += rows;
      rows_ += rows;
      step_rows_ = std::clamp<size_t>(most_bytes_ / 8 / (bytes / rows_ + 1), 1,
                                      std::min(2 * step_rows_, kBatchRows));
      // When other work holds the memory, row groups end early, but they do not become tiny.
      const bool is_granted = memory_.TryResize(kEncodingOverhead * bytes);
      if (rows_ == kRowsPerGroup || bytes >= (is_granted ? most_bytes_ : most_bytes_ / 4)) {
        WriteGroup();
      }
    }
  }

  void Finish() {
    if (rows_ > 0) WriteGroup();
    ByteWriter out;
    WriteFooter(footer_, out);
    out.Fixed<uint32_t>(out.size());
    out.Raw(kMagic);
    Put(out.bytes());
    output_.Commit();
  }

 private:
  void WriteGroup() {
    std::vector<EncodedChunk> chunks(columns_.size());
    context_.ForEach(columns_.size(), [&](size_t i) {
      chunks[i] = NamingColumnIn(schema_[i].name, [&] { return columns_[i].Finish(); });
    });
    RowGroup& group = footer_.groups.emplace_back(RowGroup{std::exchange(rows_, 0)});
    for (EncodedChunk& chunk : chunks) {
      chunk.metadata.data_offset += size_;
      if (chunk.has_dictionary) chunk.metadata.dictionary_offset = size_;
      group.chunks.push_back(std::move(chunk.metadata));
      Put(chunk.bytes);
    }
    memory_.TryResize(0);
  }

  void Put(std::string_view bytes) {
    output_.Write(bytes);
    size_ += bytes.size();
  }

  const Schema& schema_;
  const Context& context_;
  const size_t most_bytes_;  // Of a row group's rows.
  Reservation memory_;
  Output output_;
  uint64_t size_ = 0;
  Footer footer_;
  std::vector<ExprPtr> casts_;
  std::vector<ColumnWriter> columns_;
  size_t rows_ = 0;  // In the columns.
  size_t step_rows_ = 16;
};

}  // namespace
}  // namespace quern::internal::parquet

namespace quern::internal {

uint64_t WriteParquet(const std::string& path, const Schema& schema, Cursor& rows,
                      const Context& context) {
  parquet::FileWriter writer(path, schema, context);
  uint64_t count = 0;
  while (const std::optional<Batch> batch = rows.Next()) {
    context.CheckCancelled();
    writer.Append(*batch);
    count += batch->rows;
  }
  writer.Finish();
  return count;
}

}  // namespace quern::internal
