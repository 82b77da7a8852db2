#include "format/text/text_writer.h"

#include <algorithm>

#include "column/list.h"
#include "column/text.h"
#include "format/text/blob_text.h"
#include "format/text/totals_row.h"
#include "function/scalars/json.h"

namespace quern::internal {
namespace {

// Whether a spreadsheet would compute it.
bool LooksLikeFormula(std::string_view text) {
  const size_t first = text.find_first_not_of(' ');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

// As SQL writes it, unless that would read back as PostgreSQL's hex format: the bytes AB, '1' and
// '2' are \xAB12. The second byte is then escaped too.
void AppendBlobText(std::string_view bytes, std::string& out) {
  const size_t start = out.size();
  AppendText(TypeId::kBlob, bytes, out);
  if (bytes.size() < 2 || !IsHexBlob(std::string_view(out).substr(start))) return;
  out.replace(start + 4, 1, HexBlobOf(bytes.substr(1, 1)));
}

// As PostgreSQL prints the value, before the escapes of FORMAT text are added.
void AppendPostgresText(const Vector& column, size_t row, std::string& out) {
  const Type type = column.type();
  if (type == TypeId::kBlob) {
    out += HexBlobOf(column.At<std::string_view>(row));
    return;
  }
  if (type.id() != TypeId::kList) return AppendText(column, row, out);
  VectorBuilder builder(type.element());
  AppendElements(column.At<std::string_view>(row), builder);
  const Vector elements = builder.Finish();
  out += '{';
  for (size_t i = 0; i < elements.size(); ++i) {
    if (i > 0) out += ',';
    if (elements.IsNull(i)) {
      out += "NULL";
    } else if (type.element().id() == TypeId::kList || IsNumber(type.element())) {
      AppendPostgresText(elements, i, out);
    } else {
      std::string text;
      AppendPostgresText(elements, i, text);
      out += '"';
      for (const char c : text) out.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
      out += '"';
    }
  }
  out += '}';
}

}  // namespace

void AppendJsonValue(const Vector& vector, size_t row, std::string& out) {
  const size_t start = out.size();
  AppendAsJson(vector, row, out);
  if (vector.type() != TypeId::kJson && vector.type().id() != TypeId::kList) return;
  if (out.find('\n', start) == out.npos && out.find('\r', start) == out.npos) return;
  Arena arena;
  const std::string value = out.substr(start);
  out.replace(start, out.npos, MinifiedJson(arena, TrimSpaces(value)));
}

TextWriter::TextWriter(Schema schema, WriteOptions options)
    : schema_(std::move(schema)), options_(std::move(options)) {
  // Quoting the other usual delimiters keeps a reader from taking one of them for the file's, and
  // quoting backslashes keeps it from taking the file for FORMAT text.
  for (const char c : {options_.delimiter, '"', '\n', '\r', ',', ';', '\t', '|', '\\'}) {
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
    options_.format == FileFormat::kText ? AppendEscapedCell(schema_[i].name, out)
                                         : AppendCsvCell(schema_[i].name, true, false, out);
  }
  out += line_end();
}

void TextWriter::AppendRow(const Batch& batch, size_t row, std::string& out) {
  if (options_.format == FileFormat::kJson) {
    AppendJsonRow(batch, row, out);
  } else if (options_.format == FileFormat::kText) {
    AppendEscapedRow(batch, row, out);
  } else {
    AppendCsvRow(batch, row, out);
  }
  out += line_end();
}

void TextWriter::AppendCsvRow(const Batch& batch, size_t row, std::string& out) {
  // Readers pass over blank rows, so a row of NULLs spells out its first.
  if (options_.null.empty() && !for_spreadsheet() &&
      std::ranges::all_of(batch.columns, [&](const Vector& c) { return c.IsNull(row); })) {
    out += PhysicalOf(schema_[0].type) == Physical::kBytes ? kCsvNull : "\"\"";
  }
  const size_t start = out.size();
  AppendCsvCells(batch, row, /*quotes_all=*/false, out);
  // One quoted cell with line ends and delimiters could be taken for two stray quotes. A second
  // quoted cell shows that the quotes are meant.
  const std::string_view text = std::string_view(out).substr(start);
  const size_t open = text.find('"');
  if (open == text.npos ||
      (text.find('\n', open) == text.npos && text.find('\r', open) == text.npos)) {
    return;
  }
  if (text.find(options_.delimiter, open) > text.find('"', open + 1)) return;
  out.resize(start);
  AppendCsvCells(batch, row, /*quotes_all=*/true, out);
}

void TextWriter::AppendCsvCells(const Batch& batch, size_t row, bool quotes_all, std::string& out) {
  for (size_t i = 0; i < schema_.size(); ++i) {
    if (i > 0) out += options_.delimiter;
    const Vector& column = batch.columns[i];
    if (column.IsNull(row)) {
      out += options_.null;
      continue;
    }
    cell_.clear();
    if (column.type().id() == TypeId::kList) {
      AppendJsonValue(column, row, cell_);
    } else if (column.type() == TypeId::kBlob) {
      AppendBlobText(column.At<std::string_view>(row), cell_);
    } else {
      AppendText(column, row, cell_);
    }
    AppendCsvCell(cell_, !IsNumber(column.type()), quotes_all || (i == 0 && IsTotalsLabel(cell_)),
                  out);
  }
}

void TextWriter::AppendCsvCell(std::string_view text, bool is_text, bool must_quote,
                               std::string& out) const {
  const bool defuses = is_text && for_spreadsheet() && LooksLikeFormula(text);
  const bool quotes = must_quote || defuses || text.empty() || text.front() == ' ' ||
                      text.front() == '#' || text.back() == ' ' || text == options_.null ||
                      text.starts_with("\xEF\xBB\xBF") || text.starts_with("```") ||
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

void TextWriter::AppendEscapedRow(const Batch& batch, size_t row, std::string& out) {
  for (size_t i = 0; i < schema_.size(); ++i) {
    if (i > 0) out += options_.delimiter;
    if (batch.columns[i].IsNull(row)) {
      out += kCsvNull;
      continue;
    }
    cell_.clear();
    AppendPostgresText(batch.columns[i], row, cell_);
    AppendEscapedCell(cell_, out);
  }
}

void TextWriter::AppendEscapedCell(std::string_view text, std::string& out) const {
  // A reader drops a byte-order mark at the start of a file, but not an escaped one.
  if (text.starts_with("\xEF\xBB\xBF")) out += '\\';
  for (const char c : text) {
    const char letter = c == '\n' ? 'n' : c == '\r' ? 'r' : c == '\t' ? 't' : c;
    if (letter != c || c == '\\' || c == options_.delimiter) out += '\\';
    out += letter;
  }
}

void TextWriter::AppendJsonRow(const Batch& batch, size_t row, std::string& out) const {
  for (size_t i = 0; i < schema_.size(); ++i) {
    out += json_keys_[i];
    const Vector& column = batch.columns[i];
    if (column.type() == TypeId::kBlob && !column.IsNull(row)) {
      std::string text;
      AppendBlobText(column.At<std::string_view>(row), text);
      AppendJsonString(text, out);
    } else {
      AppendJsonValue(column, row, out);
    }
  }
  out += '}';
}

}  // namespace quern::internal
