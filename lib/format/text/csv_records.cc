#include "base/error.h"
#include "format/text/csv_layout.h"

namespace quern::internal {
namespace {

class CsvRecordParser final : public RecordParser {
 public:
  CsvRecordParser(const Chunk& chunk, const CsvLayout& layout, const simd::Kernels& kernels)
      : layout_(layout), tokens_(chunk.text, layout.dialect, kernels) {}

  void Next(Records& out) override {
    const size_t width = layout_.columns.size();
    const size_t limit = Records::RowLimit(width);
    if (places_.empty()) AllocateCells(out, limit);
    Cell* const* const places = places_.data();
    for (size_t row = 0; row < limit && !tokens_.AtEnd();) {
      bool has_extra = false;
      const CsvRow found = tokens_.Next(*out.arena, [&](size_t position, Cell cell) {
        if (position < width) [[likely]] {
          places[position][row] = cell;
        } else {
          has_extra |= !cell.empty();
        }
      });
      if ((width == 0 || places[0][row].empty()) && layout_.dialect.IsBlank(found.text)) continue;
      if (found.cells < width || has_extra || found.quote_error != CsvRow::QuoteError::kNone)
          [[unlikely]] {
        for (size_t position = 0; position < width; ++position) places[position][row] = {};
        out.errors.push_back({row, "", Explain(found)});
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
      std::vector<Cell>& cells = column ? out.cells[*column] : left_out_;
      // Columns that lay a power of two apart would compete for the same lines of the cache.
      cells.resize(rows + 4);
      places_.push_back(cells.data());
    }
  }

  std::string Explain(const CsvRow& row) const {
    if (row.quote_error == CsvRow::QuoteError::kOpenQuote) {
      return "a quote is never closed; is the file cut off? If quotes are text, say QUOTE ''";
    }
    if (row.quote_error == CsvRow::QuoteError::kTextAfterQuote) {
      return "text follows a closing quote; double a quote within quotes, or say QUOTE ''";
    }
    return Concat("the row has ", row.cells, row.cells == 1 ? " value" : " values", " for ",
                  layout_.columns.size(), " columns, split at ",
                  Quoted({&layout_.dialect.delimiter, 1}),
                  "; see the options DELIMITER, SKIP (for a title) and ON_ERROR");
  }

  const CsvLayout& layout_;
  CsvTokenizer tokens_;
  std::vector<Cell*> places_;
  std::vector<Cell> left_out_;
};

class CsvFormat final : public RecordFormat {
 public:
  CsvFormat(CsvLayout layout, const simd::Kernels& kernels)
      : layout_(std::move(layout)), kernels_(kernels) {}

  size_t WholeRecords(std::string_view text) const override {
    return layout_.dialect.WholeRows(text);
  }
  std::unique_ptr<RecordParser> NewParser(const Chunk& chunk) const override {
    return std::make_unique<CsvRecordParser>(chunk, layout_, kernels_);
  }
  bool SuggestsDecimalComma() const override { return layout_.dialect.delimiter != ','; }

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
