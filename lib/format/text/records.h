// What CSV, JSON and logs have in common: a text is records, and a record is cells.
#pragma once

#include <algorithm>
#include <span>

#include "format/column_names.h"
#include "format/text/chunk_reader.h"

namespace quern::internal {

// A value as text, or NULL if its data() is null. The eight bytes after a value can be read.
using Cell = std::string_view;

// Memory for a cell that had to be decoded, and so cannot point into its chunk.
inline char* AllocateCell(Arena& arena, size_t size) {
  constexpr size_t kOverread = 8;
  char* const bytes = arena.Allocate(size + kOverread);
  std::memset(bytes + size, 0, kOverread);
  return bytes;
}

inline Cell CopyCell(std::string_view text, Arena& arena) {
  char* const bytes = AllocateCell(arena, text.size());
  return {bytes, text.copy(bytes, text.size())};
}

struct RowError {
  size_t row;
  std::string column;
  std::string reason;
};

// A batch of records, not yet converted. Its memory is reused from one batch to the next.
struct Records {
  // Wide files get fewer rows, so that the cells stay small.
  static size_t RowLimit(size_t columns) {
    return std::clamp<size_t>((size_t{1} << 18) / (columns + 1), 1, kBatchRows);
  }

  size_t rows() const { return texts.size(); }
  // Empty if no record mentions the column.
  std::span<Cell> Column(size_t column) {
    if (column >= cells.size() || cells[column].empty()) return {};
    return std::span(cells[column]).first(rows());
  }

  std::vector<std::string_view> texts;   // Each record, in its chunk.
  std::vector<std::vector<Cell>> cells;  // By column, then by row.
  std::vector<RowError> errors;          // The cells of these rows mean nothing.
  std::shared_ptr<Arena> arena;          // Keeps all cells alive.
};

// Splits one chunk into records.
class RecordParser {
 public:
  virtual ~RecordParser() = default;
  // Adds the next records to `out`. Its texts and errors are empty, and its cells are left over
  // from an earlier call.
  virtual void Next(Records& out) = 0;
};

// The syntax of one file. Its const methods are thread-safe.
class RecordFormat {
 public:
  struct Traits {
    bool checks_utf8 = false;  // The parser does, since the text may hold binary values.
    // In a column of unknown type, 1,5 is more likely a number than a list.
    bool suggests_decimal_comma = false;
    bool has_semicolons = false;  // As spreadsheets write where the decimal mark is a comma.
    bool has_epoch_seconds = false;
  };

  virtual ~RecordFormat() = default;
  // The length of the whole records at the start of `text`, which may be 0.
  virtual size_t WholeRecords(std::string_view text) const = 0;
  // Is called for each chunk in the order of the file, before the chunk goes to a parser.
  virtual void PrepareChunk(Chunk& /*chunk*/) {}
  virtual std::unique_ptr<RecordParser> NewParser(const Chunk& chunk) const = 0;
  virtual Traits traits() const { return {}; }
};

// Such as ``` or ```json, around text that was copied from a chat or a README.
inline bool IsMarkdownFence(std::string_view line) {
  return line.starts_with("```") && line.find_first_of("{[") == std::string_view::npos;
}

inline constexpr std::string_view kNotUtf8 =
    "the text is not UTF-8; name its encoding, such as ENCODING 'windows-1252' or 'utf-16'";

// Each reads what comes before the records. The arguments outlive the result.
std::unique_ptr<RecordFormat> OpenCsv(ChunkReader& reader, const std::string& path,
                                      const ReadOptions& options, ColumnNames& names,
                                      const simd::Kernels& kernels);
// Null unless the file starts with the directives of a W3C or Zeek log.
std::unique_ptr<RecordFormat> OpenLog(const ChunkReader& reader, const ReadOptions& options,
                                      ColumnNames& names);
// Its cells are JSON text.
std::unique_ptr<RecordFormat> OpenJson(ChunkReader& reader, ColumnNames& names);

}  // namespace quern::internal
