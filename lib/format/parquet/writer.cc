#include <arrow/c/bridge.h>
#include <arrow/io/interfaces.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include "format/arrow/export.h"
#include "format/arrow/owner.h"
#include "format/output.h"
#include "format/parquet/parquet.h"
#include "format/parquet/status.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

class ParquetSink final : public arrow::io::OutputStream {
 public:
  explicit ParquetSink(const std::string& path) : output_(path, Compression::kNone) {}

  // libparquet also writes from destructors, so a failure is kept rather than thrown through it.
  arrow::Status Write(const void* data, int64_t size) override {
    try {
      if (!failure_) output_.Write({static_cast<const char*>(data), static_cast<size_t>(size)});
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    position_ += size;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void CheckWritten() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  void Commit() {
    CheckWritten();
    output_.Commit();
  }

 private:
  Output output_;
  int64_t position_ = 0;
  std::exception_ptr failure_;
};

// libparquet cannot write an interval, so that goes as its text.
Type StoredInParquet(Type type) {
  if (type.id() == TypeId::kList) return Type::List(StoredInParquet(type.element()));
  return type == TypeId::kInterval ? TypeId::kVarchar : type;
}

}  // namespace

uint64_t WriteParquet(const std::string& path, const Schema& schema, Cursor& rows,
                      const Context& context) {
  constexpr int64_t kGroupRows = int64_t{1} << 17;
  constexpr size_t kGroupBytes = size_t{128} << 20;
  Schema stored;
  std::vector<ExprPtr> values;
  for (const auto& [name, type] : schema) {
    stored.push_back({name, StoredInParquet(type)});
    values.push_back(
        MakeCast(MakeColumn(static_cast<ColumnId>(values.size()), type), stored.back().type));
  }
  const auto sink = std::make_shared<ParquetSink>(path);
  const auto writer = InParquetFile(path, [&] {
    ArrowOwner<ArrowSchema> exported;
    ExportArrowSchema(stored, exported.get());
    parquet::WriterProperties::Builder properties;
    properties.compression(arrow::Compression::ZSTD)->max_row_group_length(kGroupRows);
    properties.enable_page_checksum()->memory_pool(arrow::system_memory_pool());
    return Must(parquet::arrow::FileWriter::Open(*Must(arrow::ImportSchema(exported.get())),
                                                 arrow::system_memory_pool(), sink,
                                                 properties.build()));
  });
  uint64_t count = 0;
  size_t group_bytes = 0;
  while (const std::optional<Batch> batch = rows.Next()) {
    context.CheckCancelled();
    Batch converted{.rows = batch->rows};
    for (const ExprPtr& value : values) {
      converted.columns.push_back(Evaluate(*value, *batch, context));
    }
    InParquetFile(path, [&] {
      if (group_bytes >= kGroupBytes) {
        Must(writer->NewBufferedRowGroup());
        group_bytes = 0;
      }
      ArrowOwner<ArrowArray> exported;
      ExportArrowBatch(converted, exported.get());
      Must(writer->WriteRecordBatch(
          *Must(arrow::ImportRecordBatch(exported.get(), writer->schema()))));
    });
    sink->CheckWritten();
    group_bytes += converted.Bytes();
    count += batch->rows;
  }
  InParquetFile(path, [&] { Must(writer->Close()); });
  sink->Commit();
  return count;
}

}  // namespace quern::internal
