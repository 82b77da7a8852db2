// Rows as CSV, JSON Lines or FORMAT text, spelled so that they read back unchanged.
#pragma once

#include <array>

#include "format/options.h"

namespace quern::internal {

// What JSON has no form for, such as a date or NaN, becomes a string.
void AppendJsonValue(const Vector& vector, size_t row, std::string& out);

class TextWriter {
 public:
  TextWriter(Schema schema, WriteOptions options);

  void AppendHeader(std::string& out) const;
  void AppendRow(const Batch& batch, size_t row, std::string& out);

 private:
  void AppendCsvRow(const Batch& batch, size_t row, std::string& out);
  void AppendCsvCells(const Batch& batch, size_t row, bool quotes_all, std::string& out);
  void AppendCsvCell(std::string_view text, bool is_text, bool must_quote, std::string& out) const;
  void AppendEscapedRow(const Batch& batch, size_t row, std::string& out);
  void AppendEscapedCell(std::string_view text, std::string& out) const;
  void AppendJsonRow(const Batch& batch, size_t row, std::string& out) const;
  bool for_spreadsheet() const { return options_.format == FileFormat::kSpreadsheet; }
  std::string_view line_end() const { return for_spreadsheet() ? "\r\n" : "\n"; }

  const Schema schema_;
  const WriteOptions options_;
  std::array<bool, 256> needs_quotes_{};
  std::vector<std::string> json_keys_;
  std::string cell_;
};

}  // namespace quern::internal
