#include "format/text/text_file.h"

#include "column/text.h"

namespace quern::internal {
namespace {

std::unique_ptr<RecordFormat> OpenRecords(ChunkReader& reader, const std::string& path,
                                          const ReadOptions& options, ColumnNames& names,
                                          const simd::Kernels& kernels) {
  if (options.format == FileFormat::kJson) return OpenJson(reader, names);
  // With any of these options, the user has said what to make of the first lines.
  if (options.format == FileFormat::kCsv && !options.skip_lines && !options.comment) {
    if (auto log = OpenLog(reader, options, names)) return log;
  }
  return OpenCsv(reader, path, options, names, kernels);
}

}  // namespace

TextFile::TextFile(std::unique_ptr<Input> input, std::string path, const ReadOptions& options,
                   ColumnNames& names, const simd::Kernels& kernels, size_t chunk_bytes)
    : path_(std::move(path)),
      kernels_(kernels),
      reader_(std::move(input), path_, kernels, chunk_bytes),
      format_(OpenRecords(reader_, path_, options, names, kernels)) {}

std::optional<Chunk> TextFile::NextChunk() {
  if (put_back_.empty()) {
    std::optional<Chunk> chunk =
        reader_.Next([&](std::string_view text) { return format_->WholeRecords(text); });
    if (chunk) format_->PrepareChunk(*chunk);
    return chunk;
  }
  Chunk chunk = std::move(put_back_.front());
  put_back_.pop_front();
  return chunk;
}

ChunkRecords::ChunkRecords(std::shared_ptr<const TextFile> file, Chunk chunk)
    : file_(std::move(file)),
      chunk_(std::move(chunk)),
      is_utf8_(file_->format().traits().checks_utf8 || IsValidUtf8(chunk_.text)),
      parser_(file_->format().NewParser(chunk_)),
      counted_to_(chunk_.text.data()),
      line_(chunk_.first_line) {}

bool ChunkRecords::Next(Records& out) {
  out.texts.clear();
  out.errors.clear();
  out.arena = std::make_shared<Arena>();
  out.arena->Retain(chunk_.memory);
  parser_->Next(out);
  if (!is_utf8_) {
    std::vector<RowError> errors;
    for (size_t row = 0; row < out.rows(); ++row) {
      if (!IsValidUtf8(out.texts[row])) errors.push_back({row, "", std::string(kNotUtf8)});
    }
    out.errors.insert(out.errors.begin(), errors.begin(), errors.end());
  }
  return out.rows() > 0;
}

RejectedRow ChunkRecords::Describe(const Records& records, RowError error) {
  const std::string_view text = records.texts[error.row];
  line_ += CountLineEnds({std::exchange(counted_to_, text.data()), text.data()}, file_->kernels());
  RejectedRow row{file_->path(), line_, std::move(error.column), std::move(error.reason)};
  AppendText(IsValidUtf8(text) ? TypeId::kVarchar : TypeId::kBlob, text, row.text);
  return row;
}

}  // namespace quern::internal
