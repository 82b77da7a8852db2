#include "format/text/text_writer.h"

#include <algorithm>

#include "column/text.h"
#include "format/text/json_parser.h"
#include "function/scalars/json.h"

namespace quern::internal {
namespace {

// Whether a spreadsheet would compute it.
bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

}  // namespace

void AppendJsonValue(const Vector& vector, size_t row, std::string& out) {
  const size_t start = out.size();
  AppendAsJson(vector, row, out);
  if (vector.type() != TypeId::kJson && vector.type().id() != TypeId::kList) return;
  const std::string value = out.substr(start);
  out.resize(start);
  AppendJsonLine(value, out);
}

TextWriter::TextWriter(Schema schema, WriteOptions options)
    : schema_(std::move(schema)), options_(std::move(options)) {
  // Quoting the other usual delimiters keeps a reader from taking one of them for the file's.
  for (const char c : {options_.delimiter, '"', '\n', '\r', ',', ';', '\t', '|'}) {
    needs_quotes_[static_cast<uint8_t>(c)] = true;
  }
  for (const Field& field : schema_) {
    std::string key = json_keys_.empty() ? "{" : ",";
    AppendJsonString(field.name, key);
    json_keys_.push_back(key + ":");
  }
}

void TextWriter::AppendHeader(std::string& out) const {
  // Without the mark, Excel takes the file for the system's own encoding.
  if (for_spreadsheet()) out += "\xEF\xBB\xBF";
  if (options_.format == FileFormat::kJson || !options_.header) return;
  for (size_t i = 0; i < schema_.size(); ++i) {
    if (i > 0) out += options_.delimiter;
    AppendCsvCell(schema_[i].name, true, out);
  }
  out += line_end();
}

void TextWriter::AppendRow(const Batch& batch, size_t row, std::string& out) {
  options_.format == FileFormat::kJson ? AppendJsonRow(batch, row, out)
                                       : AppendCsvRow(batch, row, out);
  out += line_end();
}

void TextWriter::AppendCsvRow(const Batch& batch, size_t row, std::string& out) {
  // Readers pass over blank rows, so a row of NULLs spells out its first.
  if (options_.null.empty() && !for_spreadsheet() &&
      std::ranges::all_of(batch.columns, [&](const Vector& c) { return c.IsNull(row); })) {
    out += PhysicalOf(schema_[0].type) == Physical::kBytes ? kCsvNull : "\"\"";
  }
  for (size_t i = 0; i < schema_.size(); ++i) {
    if (i > 0) out += options_.delimiter;
    const Vector& column = batch.columns[i];
    if (column.IsNull(row)) {
      out += options_.null;
      continue;
    }
    cell_.clear();
    column.type().id() == TypeId::kList ? AppendJsonValue(column, row, cell_)
                                        : AppendText(column, row, cell_);
    AppendCsvCell(cell_, !IsNumber(column.type()), out);
  }
}

void TextWriter::AppendCsvCell(std::string_view text, bool is_text, std::string& out) const {
  const bool defuses = is_text && for_spreadsheet() && LooksLikeFormula(text);
  const bool quotes = defuses || text.empty() || text.front() == ' ' || text.back() == ' ' ||
                      text == kCsvNull || text == options_.null ||
                      text.starts_with("\xEF\xBB\xBF") ||
                      std::ranges::any_of(text, [&](uint8_t c) { return needs_quotes_[c]; });
  if (!quotes) {
    out += text;
    return;
  }
  out += defuses ? "\"'" : "\"";
  for (const char c : text) {
    if (c == '"') out += '"';
    out += c;
  }
  out += '"';
}

void TextWriter::AppendJsonRow(const Batch& batch, size_t row, std::string& out) const {
  for (size_t i = 0; i < schema_.size(); ++i) {
    out += json_keys_[i];
    AppendJsonValue(batch.columns[i], row, out);
  }
  out += '}';
}

}  // namespace quern::internal
