#include <absl/strings/str_split.h>

#include "base/error.h"
#include "format/text/csv_layout.h"
#include "format/text/csv_tokenizer.h"
#include "format/text/spelling.h"

namespace quern::internal {
namespace {

// Whether a row that spans lines would be as valid as several rows, had its two quotes been text:
// an opening quote in one row and an inch mark in a later one.
bool MaySwallowRows(std::string_view row, const CsvDialect& dialect, size_t width) {
  const size_t open = row.find(*dialect.quote);
  const size_t close = row.find(*dialect.quote, open + 1);
  // The lines have to be complete rows, so the cell must hold delimiters.
  if (width < 2 || row.find(dialect.delimiter, open) > close ||
      row.find(*dialect.quote, close + 1) != std::string_view::npos) {
    return false;
  }
  std::vector<bool> has_only_values(width, true);
  for (const absl::string_view line : absl::StrSplit(absl::string_view(row.data(), row.size()),
                                                     absl::ByAnyChar("\r\n"), absl::SkipEmpty())) {
    const std::vector<std::string> cells = absl::StrSplit(line, dialect.delimiter);
    if (cells.size() != width) return false;
    for (size_t i = 0; i < width; ++i) {
      has_only_values[i] = has_only_values[i] && IsNumberOrTime(cells[i]);
    }
  }
  // Addresses and prose have commas and line ends, so there the lines must also look alike.
  return dialect.delimiter == '\t' || std::ranges::count(has_only_values, true) > 0;
}

template <typename Tokenizer>
class CsvRecordParser final : public RecordParser {
 public:
  CsvRecordParser(const Chunk& chunk, const CsvLayout& layout, const auto& tokenizer_argument)
      : layout_(layout), tokens_(chunk.text, layout.dialect, tokenizer_argument) {}

  void Next(Records& out) override {
    const size_t width = layout_.columns.size();
    const size_t limit = Records::RowLimit(width);
    if (destinations_.empty()) AllocateCells(out, limit);
    Cell* const* const destinations = destinations_.data();
    for (size_t row = 0; row < limit && !tokens_.AtEnd();) {
      bool has_extra = false;
      const CsvRow found = tokens_.Next(*out.arena, [&](size_t position, Cell cell) {
        if (position < width) [[likely]] {
          destinations[position][row] = cell;
        } else {
          has_extra |= !cell.empty();
        }
      });
      const bool fits = found.cells >= width && !has_extra && found.error == CsvRow::Error::kNone;
      const NonDataRow* const non_data = layout_.FindNonDataRow(found.text);
      if (!fits || width == 0 || destinations[0][row].empty() || found.text[0] == '#' ||
          found.has_quoted_line_end || non_data != nullptr) [[unlikely]] {
        if (non_data != nullptr ? non_data->error.empty() : IsSkipped(found, fits)) continue;
        std::string error =
            non_data != nullptr ? std::string(non_data->error) : ErrorOf(found, fits, row);
        if (!error.empty()) {
          for (size_t position = 0; position < width; ++position) destinations[position][row] = {};
          out.errors.push_back({row, "", std::move(error)});
        }
      }
      out.texts.push_back(found.text);
      ++row;
    }
  }

 private:
  void AllocateCells(Records& out, size_t rows) {
    for (std::vector<Cell>& cells : out.cells) cells.clear();
    for (const std::optional<size_t>& column : layout_.columns) {
      if (column && *column >= out.cells.size()) out.cells.resize(*column + 1);
      std::vector<Cell>& cells = column ? out.cells[*column] : ignored_;
      // The extra cells keep columns from lying a power of two apart and sharing cache sets.
      cells.resize(rows + 4);
      destinations_.push_back(cells.data());
    }
  }

  bool IsSkipped(const CsvRow& row, bool fits) const {
    if (row.cells == 0) return true;
    // In a dump, a row of empty strings is data.
    if (layout_.dialect.has_escape_sequences) return row.text.empty() && !fits;
    if (row.text.starts_with('#')) return layout_.IsComment(row);
    return layout_.dialect.IsBlank(row.text);
  }

  size_t CountValues(size_t row) const {
    return std::ranges::count_if(destinations_, [&](Cell* cells) { return !cells[row].empty(); });
  }

  // Empty if the row is good.
  std::string ErrorOf(const CsvRow& row, bool fits, size_t index) const {
    const CsvDialect& dialect = layout_.dialect;
    const size_t width = layout_.columns.size();
    if (layout_.starts_with_comments && row.text.starts_with('#'))
      return std::string(kCommentOrRow);
    if (fits) {
      if (!row.has_quoted_line_end || layout_.trusts_quotes || CountValues(index) < 2 ||
          !MaySwallowRows(row.text, dialect, width)) {
        return {};
      }
      return Concat("a quoted value spans lines that look like rows; say QUOTE '' if quotes are ",
                    "text, or QUOTE '\"' if it is one value");
    }
    if (row.error == CsvRow::Error::kNotUtf8) return std::string(kNotUtf8);
    if (row.has_quote_error() && dialect.is_plain() && row.text.find("\\\"") != row.text.npos) {
      return "a quote is out of place; if a backslash escapes it, say ESCAPE '\\'";
    }
    if (row.error == CsvRow::Error::kOpenQuote) {
      return "a quote is never closed; is the file cut off? If quotes are text, say QUOTE ''";
    }
    if (row.error == CsvRow::Error::kTextAfterQuote) {
      return "text follows a closing quote; double a quote within quotes, or say QUOTE ''";
    }
    return Concat(
        "the row has ", row.cells, row.cells == 1 ? " value" : " values", " for ", width,
        width == 1 ? " column" : " columns", ", split at ", Quoted({&dialect.delimiter, 1}),
        row.text.starts_with('#') ? "; if it is a comment, say COMMENT '#'"
                                  : "; see the options DELIMITER, SKIP (for a title) and ON_ERROR");
  }

  const CsvLayout& layout_;
  Tokenizer tokens_;
  std::vector<Cell*> destinations_;  // For each position in a row, the cells of its column.
  std::vector<Cell> ignored_;
};

class CsvFormat final : public RecordFormat {
 public:
  CsvFormat(CsvLayout layout, const simd::Kernels& kernels)
      : layout_(std::move(layout)), kernels_(kernels) {}

  size_t WholeRecords(std::string_view text) const override {
    return layout_.dialect.WholeRows(text);
  }

  std::unique_ptr<RecordParser> NewParser(const Chunk& chunk) const override {
    layout_.RefuseAmbiguousBackslashes(chunk.text, chunk.first_line, kernels_);
    if (layout_.dialect.is_plain()) {
      return std::make_unique<CsvRecordParser<CsvTokenizer>>(chunk, layout_, kernels_);
    }
    return std::make_unique<CsvRecordParser<EscapedTokenizer>>(chunk, layout_, layout_.kinds);
  }

  Traits traits() const override {
    const bool is_dump = layout_.dialect.has_escape_sequences;
    return {.checks_utf8 = is_dump,
            .suggests_decimal_comma = layout_.dialect.delimiter != ',' && !is_dump,
            .has_semicolons = layout_.dialect.delimiter == ';' && !is_dump};
  }

 private:
  const CsvLayout layout_;
  const simd::Kernels& kernels_;
};

}  // namespace

std::unique_ptr<RecordFormat> OpenCsv(ChunkReader& reader, const std::string& path,
                                      const ReadOptions& options, ColumnNames& names,
                                      const simd::Kernels& kernels) {
  return std::make_unique<CsvFormat>(ReadCsvLayout(reader, path, options, names, kernels), kernels);
}

}  // namespace quern::internal
