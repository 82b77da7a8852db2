// Works out, from its first rows, where the data of a delimited file starts and what its columns
// are: comments, a title and the header.
#pragma once

#include "format/text/csv_sniffer.h"
#include "format/text/escaped_tokenizer.h"

namespace quern::internal {

inline constexpr std::string_view kCommentOrRow =
    "a line that starts with # may be a comment or a row; say COMMENT '#' if all such lines are "
    "comments, or COMMENT '' if they are rows, with SKIP for any comments at the top";

// A row below the header that is not taken as data, wherever its text occurs.
struct NonDataRow {
  std::string text;        // Without its line end.
  std::string_view error;  // Empty if the row is skipped.
};

struct CsvLayout {
  const NonDataRow* FindNonDataRow(std::string_view text) const {
    const auto found = std::ranges::find(non_data_rows, text, &NonDataRow::text);
    return found != non_data_rows.end() ? &*found : nullptr;
  }
  // Whether a row that starts with # can only be a comment, though COMMENT was not given.
  bool IsComment(const CsvRow& row) const;
  // Throws kData if the file may be a dump, and these rows would read differently as one.
  void RefuseAmbiguousBackslashes(std::string_view rows, int64_t first_line,
                                  const simd::Kernels& kernels) const;

  std::string path;
  CsvDialect dialect;
  bool may_be_dump = false;
  bool detects_comments = false;
  bool starts_with_comments = false;
  bool trusts_quotes = false;  // The option QUOTE was given.
  // For each cell of a row, the column that it goes to; nothing if it is left out.
  std::vector<std::optional<size_t>> columns;
  std::vector<CellKind> kinds;  // Likewise, for FORMAT text.
  std::vector<NonDataRow> non_data_rows;
};

// Leaves `reader` at the first row of data.
CsvLayout ReadCsvLayout(ChunkReader& reader, const std::string& path, const ReadOptions& options,
                        ColumnNames& names, const simd::Kernels& kernels);

}  // namespace quern::internal
