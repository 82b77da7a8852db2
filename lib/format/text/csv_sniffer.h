// Works out the dialect of a delimited file from its first rows.
#pragma once

#include <vector>

#include "format/text/csv_dialect.h"

namespace quern::internal {

// The start of a file, padded as a chunk is.
struct FileHead {
  std::string_view text;
  bool is_whole_file;
  const simd::Kernels& kernels;
};

struct ProbedRow {
  size_t Filled() const { return cells.size() - std::ranges::count(cells, Cell()); }
  // The number of cells up to the last that is filled.
  size_t Extent() const;

  std::vector<Cell> cells;
  std::string_view text;  // With its line end.
  bool has_quote_error = false;
  bool follows_blank = false;
};

using ProbedRows = std::span<const ProbedRow>;

// The first rows that are not blank.
std::vector<ProbedRow> ProbeRows(const FileHead& head, const CsvDialect& dialect, Arena& arena,
                                 size_t most_rows = 200);

struct CommonWidth {
  size_t rows = 0;
  size_t cells = 0;

  auto operator<=>(const CommonWidth&) const = default;
};
// The most frequent number of cells, and how many rows have it.
CommonWidth CommonWidthOf(ProbedRows rows);

struct SniffedDialect {
  CsvDialect dialect;
  // The file is read as CSV, but nothing in the head rules out that it is a database's dump. So
  // every chunk has to pass FindAmbiguousBackslash.
  bool may_be_dump = false;
};

// `delimiter` is the one that the options or the file state. `options` must outlive the result.
SniffedDialect SniffDialect(const FileHead& head, const ReadOptions& options,
                            std::optional<char> delimiter);

// The position of a backslash that is text in CSV but an escape in a dump, if `rows` are valid as
// both.
std::optional<size_t> FindAmbiguousBackslash(std::string_view rows, const CsvDialect& dialect);

}  // namespace quern::internal
