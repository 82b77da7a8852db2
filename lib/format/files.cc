#include "format/files.h"

#include <numeric>
#include <unordered_set>

#include "base/error.h"
#include "format/output.h"
#include "format/parquet/parquet.h"
#include "format/s3_input.h"
#include "format/text/text_table.h"
#include "format/text/text_writer.h"
#include "store/location.h"

namespace quern::internal {
namespace {

void RefuseRepeatedNames(const Schema& schema) {
  std::unordered_set<std::string> names;
  for (const Field& field : schema) {
    if (names.insert(AsciiLower(field.name)).second) continue;
    Fail(ErrorCode::kInvalid, "two columns are named ", Quoted(field.name), "; rename one with AS");
  }
}

std::vector<InputFile> FilesOf(const ReadRequest& request) {
  if (request.bytes) {
    const auto read = [bytes = *request.bytes](uint64_t offset, size_t size, char* out) {
      bytes.copy(out, size, offset);
    };
    return {{.path = request.path, .bytes = request.bytes->size(), .read_remote = read}};
  }
  const FolderUse folders = AsksForParquet(request) ? FolderUse::kReadAsTable : FolderUse::kRefuse;
  return LocationOf(request.path) == Location::kS3 ? FindS3Files(request.path, folders, request.s3)
                                                   : FindFiles(request.path, folders);
}

uint64_t WriteText(const std::string& path, const WriteOptions& options, const Schema& schema,
                   Cursor& rows, const Context& context) {
  constexpr size_t kBufferBytes = size_t{256} << 10;
  Output output(path, options.compression);
  TextWriter writer(schema, options);
  std::string buffer;
  writer.AppendHeader(buffer);
  uint64_t count = 0;
  while (const std::optional<Batch> batch = rows.Next()) {
    context.CheckCancelled();
    for (size_t row = 0; row < batch->rows; ++row, ++count) {
      writer.AppendRow(*batch, row, buffer);
      if (buffer.size() < kBufferBytes) continue;
      output.Write(buffer);
      buffer.clear();
    }
  }
  output.Write(buffer);
  output.Commit();
  return count;
}

}  // namespace

FileTable OpenFiles(ReadRequest request, const Context& context) {
  std::vector<InputFile> files = FilesOf(request);
  ReadOptions options = CheckReadOptions(request, files[0].path);
  if (options.format == FileFormat::kParquet) {
    return OpenParquet(files, options, request.target, context);
  }
  const auto table = std::make_shared<TextTable>(std::move(files), std::move(options), request);
  SampleTextTable(*table, request.target, context);
  FileTable out{.rows = table->rows, .open = std::bind_front(MakeTextSource, table)};
  for (const ColumnReader& reader : table->columns) {
    out.schema.push_back({reader.column().name, reader.column().type});
  }
  return out;
}

uint64_t WriteFile(const std::string& path, const std::vector<FileOption>& options,
                   const Schema& schema, Source& rows, const Context& context) {
  RequireLocal(path, "COPY TO");
  const WriteOptions checked = CheckWriteOptions(options, path);
  if (checked.format == FileFormat::kJson || checked.format == FileFormat::kParquet) {
    RefuseRepeatedNames(schema);
  }
  rows.Start(context);
  const std::unique_ptr<Cursor> cursor = rows.Open();
  return checked.format == FileFormat::kParquet
             ? WriteParquet(path, schema, *cursor, context)
             : WriteText(path, checked, schema, *cursor, context);
}

std::vector<Batch> ParseJsonEvents(std::string_view text, const std::vector<TargetColumn>& target) {
  const auto table = std::make_shared<TextTable>(
      std::vector<InputFile>{{"the JSON text"}},
      ReadOptions{.format = FileFormat::kJson, .is_appended = true}, ReadRequest{.target = target});
  table->text = text;
  for (const TargetColumn& column : target) {
    table->columns.emplace_back(column, false, Spelling{}, table->options);
  }
  std::vector<size_t> all(target.size());
  std::iota(all.begin(), all.end(), 0);
  return Collect(*MakeTextSource(table, std::move(all)), Context{});
}

}  // namespace quern::internal
