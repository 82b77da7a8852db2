#include "format/parquet/file.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/statistics.h>

#include <cmath>
#include <numeric>

#include "format/arrow/import.h"
#include "format/parquet/status.h"

namespace quern::internal {
namespace {

std::vector<ArrowField> FieldsOf(const arrow::Schema& schema) {
  ArrowOwner<ArrowSchema> exported;
  Must(arrow::ExportSchema(schema, exported.get()));
  return ParseArrowSchema(*exported);
}

void AddLeaves(const parquet::arrow::SchemaField& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (const auto& child : field.children) AddLeaves(child, leaves);
}

Datum DatumOfScalar(const arrow::Scalar& scalar) {
  const auto schema = arrow::schema({arrow::field("value", scalar.type)});
  const auto batch =
      arrow::RecordBatch::Make(schema, 1, {Must(arrow::MakeArrayFromScalar(scalar, 1))});
  ArrowOwner<ArrowArray> exported;
  Must(arrow::ExportRecordBatch(*batch, exported.get()));
  return ImportedBatch(std::move(exported), 1).Read(FieldsOf(*schema)[0], 0, 0, 1).Get(0);
}

class RemoteArrowFile final : public arrow::io::RandomAccessFile {
 public:
  explicit RemoteArrowFile(InputFile file) : file_(std::move(file)) {}

  arrow::Result<int64_t> GetSize() override { return static_cast<int64_t>(file_.bytes); }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    const int64_t count = Available(size);
    try {
      file_.read_remote(position_, count, static_cast<char*>(out));
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                          arrow::AllocateBuffer(Available(size), arrow::system_memory_pool()));
    ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
    return buffer;
  }

 private:
  int64_t Available(int64_t size) const {
    return std::max<int64_t>(0, std::min(size, static_cast<int64_t>(file_.bytes) - position_));
  }

  const InputFile file_;
  int64_t position_ = 0;
};

}  // namespace

ParquetFile::ParquetFile(const InputFile& file) : path_(file.path) {
  parquet::ReaderProperties file_properties;
  file_properties.set_page_checksum_verification(true);
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);  // It would start threads.
  properties.set_arrow_extensions_enabled(true);
  // INT96 is a day and a time. As nanoseconds, the default, it wraps outside 1677 to 2262.
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  properties.set_batch_size(8 * kBatchRows);
  InParquetFile(path_, [&] {
    parquet::arrow::FileReaderBuilder builder;
    Must(file.read_remote ? builder.Open(std::make_shared<RemoteArrowFile>(file), file_properties)
                          : builder.OpenFile(path_, /*memory_map=*/false, file_properties));
    // Arrow's default allocator starts a thread, and keeps memory for itself.
    builder.memory_pool(arrow::system_memory_pool());
    reader_ = Must(builder.properties(properties)->Build());
  });
}

ParquetFile::~ParquetFile() = default;

Schema ParquetFile::schema() const {
  return InParquetFile(path_, [&] {
    std::shared_ptr<arrow::Schema> schema;
    Must(reader_->GetSchema(&schema));
    return SchemaOf(FieldsOf(*schema));
  });
}

std::vector<int64_t> ParquetFile::RowsOfGroups() const {
  const auto metadata = reader_->parquet_reader()->metadata();
  std::vector<int64_t> rows(metadata->num_row_groups());
  for (int i = 0; i < std::ssize(rows); ++i) rows[i] = metadata->RowGroup(i)->num_rows();
  return rows;
}

std::optional<ValueRanges> ParquetFile::ValuesIn(int group, size_t column) const {
  const parquet::arrow::SchemaField& field = reader_->manifest().schema_fields[column];
  if (!field.is_leaf()) return std::nullopt;
  const auto statistics = reader_->parquet_reader()
                              ->metadata()
                              ->RowGroup(group)
                              ->ColumnChunk(field.column_index)
                              ->statistics();
  std::shared_ptr<arrow::Scalar> least;
  std::shared_ptr<arrow::Scalar> most;
  if (statistics == nullptr || !statistics->HasMinMax() ||
      !parquet::arrow::StatisticsAsScalars(*statistics, &least, &most).ok() || !least || !most) {
    return std::nullopt;
  }
  try {
    ValueRange range{{ValueEdge::Side::kBefore, DatumOfScalar(*least)},
                     {ValueEdge::Side::kAfter, DatumOfScalar(*most)}};
    const Type type = FieldsOf(arrow::Schema({field.field}))[0].type;
    if (range.from.value.type() != type || range.from.value.CompareTo(range.to.value) > 0)
      return {};
    if (IsFloat(type)) {
      // Statistics should leave out NaN, which is the greatest number here. Some writers let it in,
      // and their comparisons with it then spoil either bound.
      if (std::isnan(range.from.value.as<double>()) || std::isnan(range.to.value.as<double>()))
        return {};
      range.to = {ValueEdge::Side::kLast};
    }
    return ValueRanges{{range}, !statistics->HasNullCount() || statistics->null_count() > 0};
  } catch (const Error&) {
    return std::nullopt;  // A writer may cut a bound short, within a character.
  }
}

SourcePtr ParquetFile::Read(int group, const std::vector<size_t>& columns) {
  std::vector<int> leaves;
  for (const size_t column : columns) AddLeaves(reader_->manifest().schema_fields[column], leaves);
  ArrowOwner<ArrowArrayStream> stream;
  Must(arrow::ExportRecordBatchReader(Must(reader_->GetRecordBatchReader({group}, leaves)),
                                      stream.get()));
  std::vector<size_t> all(columns.size());
  std::iota(all.begin(), all.end(), 0);
  return ArrowStream(stream.get()).Read(std::move(all));
}

}  // namespace quern::internal
