// What CSV and JSON have in common: a text is records, and a record is cells.
#pragma once

#include <algorithm>
#include <span>

#include "format/column_names.h"
#include "format/text/chunk_reader.h"

namespace quern::internal {

// A value as text. Its data is null if there is none; else the next eight bytes can be read.
using Cell = std::string_view;

// Room for a cell that is not a view of its chunk.
inline char* AllocateCell(Arena& arena, size_t size) {
  constexpr size_t kOverread = 8;
  char* const bytes = arena.Allocate(size + kOverread);
  std::memset(bytes + size, 0, kOverread);
  return bytes;
}

struct RowError {
  size_t row;
  std::string column;
  std::string reason;
};

// A batch of records, not yet converted. Whoever fills it reuses its memory.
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

// Goes through one chunk.
class RecordParser {
 public:
  virtual ~RecordParser() = default;
  // Adds records to `out`, which has no texts or errors, and the cells of an earlier call.
  virtual void Next(Records& out) = 0;
};

// How one file is written. Thread-safe.
class RecordFormat {
 public:
  virtual ~RecordFormat() = default;
  // The length of the whole records at the start of `text`, which may be 0.
  virtual size_t WholeRecords(std::string_view text) const = 0;
  virtual std::unique_ptr<RecordParser> NewParser(const Chunk& chunk) const = 0;
  // Whether 1,5 in a column of unknown type is more likely a number than a list.
  virtual bool SuggestsDecimalComma() const { return false; }
};

inline constexpr std::string_view kNotUtf8 =
    "the text is not UTF-8; name its encoding, such as ENCODING 'windows-1252' or 'utf-16'";

// Each reads what comes before the records. The arguments outlive the result.
std::unique_ptr<RecordFormat> OpenCsv(ChunkReader& reader, const std::string& path,
                                      const ReadOptions& options, ColumnNames& names,
                                      const simd::Kernels& kernels);
// Its cells are JSON text.
std::unique_ptr<RecordFormat> OpenJson(ChunkReader& reader, ColumnNames& names);

}  // namespace quern::internal
