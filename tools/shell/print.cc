#include "print.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "terminal.h"

namespace quern::shell {
namespace {

using Cells = std::vector<std::string>;

std::string Joined(const Cells& cells, std::string_view open, std::string_view between,
                   std::string_view close) {
  std::string line(open);
  for (size_t i = 0; i < cells.size(); ++i) line.append(i == 0 ? "" : between).append(cells[i]);
  return line.append(close);
}

template <typename CellAt>
Cells EachColumn(const Result& result, CellAt cell_at) {
  Cells cells;
  for (size_t c = 0; c < result.column_count(); ++c) cells.push_back(cell_at(c));
  return cells;
}

template <typename LineAt>
void WriteRows(const Pieces& rows, LineAt line_at) {
  while (const std::optional<Result> piece = rows()) {
    std::string lines;
    for (size_t r = 0; r < piece->row_count(); ++r) lines += line_at(*piece, r);
    Write(lines);
  }
}

constexpr size_t kNarrowest = 10;

// How many of the first columns fit, at their narrowest.
size_t ColumnsThatFit(const std::vector<size_t>& widths, size_t room) {
  size_t total = 1;
  for (size_t c = 0; c < widths.size(); ++c) {
    total += std::min(widths[c], kNarrowest) + 3;
    if (total > room) return std::max<size_t>(c, 1);
  }
  return widths.size();
}

// Narrows the widest columns until the table fits, or none can give any more.
void Squeeze(std::vector<size_t>& widths, size_t room) {
  for (size_t& width : widths) width = std::min(width, room);
  size_t total = std::accumulate(widths.begin(), widths.end(), 3 * widths.size() + 1);
  for (; total > room; --total) {
    size_t& widest = *std::max_element(widths.begin(), widths.end());
    if (widest <= kNarrowest) return;
    --widest;
  }
}

void PrintTable(const Pieces& rows, const Result& header, size_t max_rows) {
  size_t row_count = 0;
  std::vector<Cells> lines = {
      EachColumn(header, [&](size_t c) { return Harmless(header.column_name(c)); })};
  while (const std::optional<Result> piece = rows()) {
    row_count += piece->row_count();
    for (size_t r = 0; r < piece->row_count() && lines.size() <= max_rows; ++r) {
      lines.push_back(EachColumn(*piece, [&](size_t c) { return Harmless(piece->Text(r, c)); }));
    }
  }
  std::vector<size_t> widths(header.column_count());
  for (const Cells& line : lines) {
    for (size_t c = 0; c < line.size(); ++c) widths[c] = std::max(widths[c], Width(line[c]));
  }
  if (const size_t room = TerminalWidth(); room > 0) {
    widths.resize(ColumnsThatFit(widths, room));
    Squeeze(widths, room);
  }

  Cells rule;
  for (const size_t width : widths) rule.push_back(Repeated("─", width));
  std::string table = Joined(rule, "┌─", "─┬─", "─┐\n");
  for (const Cells& line : lines) {
    Cells fitted;
    for (size_t c = 0; c < widths.size(); ++c) {
      const Align align = IsNumber(header.column_type(c)) ? Align::kRight : Align::kLeft;
      fitted.push_back(Fit(line[c], widths[c], align));
    }
    table += Joined(fitted, "│ ", " │ ", " │\n");
    if (&line == lines.data()) table += Joined(rule, "├─", "─┼─", "─┤\n");
  }
  table += Joined(rule, "└─", "─┴─", "─┘\n");
  if (row_count > max_rows) {
    table += "The first " + std::to_string(max_rows) + " of " + std::to_string(row_count) +
             " rows are shown; .maxrows changes that.\n";
  }
  if (widths.size() < header.column_count()) {
    table += "The first " + std::to_string(widths.size()) + " of " +
             std::to_string(header.column_count()) + " columns fit the terminal.\n";
  }
  Write(table);
}

// NULL is the empty field, so empty text is quoted.
std::string CsvField(std::string_view text) {
  if (!text.empty() && text.find_first_of(",\"\r\n") == std::string_view::npos) {
    return std::string(text);
  }
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

void PrintCsv(const Pieces& rows, const Result& header) {
  const auto field = [on_terminal = isatty(STDOUT_FILENO) != 0](std::string_view text) {
    return on_terminal ? CsvField(Harmless(text)) : CsvField(text);
  };
  const auto line = [](const Cells& cells) { return Joined(cells, "", ",", "\n"); };
  Write(line(EachColumn(header, [&](size_t c) { return field(header.column_name(c)); })));
  WriteRows(rows, [&](const Result& piece, size_t r) {
    return line(EachColumn(
        piece, [&](size_t c) { return piece.IsNull(r, c) ? "" : field(piece.Text(r, c)); }));
  });
}

std::string JsonString(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string out = "\"";
  for (const char c : text) {
    if (const auto byte = static_cast<uint8_t>(c); byte < 0x20) {
      out += {'\\', 'u', '0', '0', kHexDigits[byte / 16], kHexDigits[byte % 16]};
    } else {
      out.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
    }
  }
  return out + '"';
}

std::string JsonValue(const Result& result, size_t row, size_t column) {
  if (result.IsNull(row, column)) return "null";
  const Type type = result.column_type(column);
  if (type.id() == TypeId::kList) {
    const Result list = result.Elements(row, column);
    Cells elements;
    for (size_t i = 0; i < list.row_count(); ++i) elements.push_back(JsonValue(list, i, 0));
    return Joined(elements, "[", ",", "]");
  }
  const bool is_bare = type == TypeId::kBoolean || type == TypeId::kJson ||
                       (IsNumber(type) && std::isfinite(result.Get<double>(row, column)));
  const std::string_view text = result.Text(row, column);
  return is_bare ? std::string(text) : JsonString(text);
}

void PrintJson(const Pieces& rows, const Result& header) {
  const Cells keys =
      EachColumn(header, [&](size_t c) { return JsonString(header.column_name(c)); });
  std::string_view opening = "{";
  Write("[");
  WriteRows(rows, [&](const Result& piece, size_t r) {
    const Cells members =
        EachColumn(piece, [&](size_t c) { return keys[c] + ":" + JsonValue(piece, r, c); });
    return Joined(members, std::exchange(opening, ",\n {"), ",", "}");
  });
  Write("]\n");
}

std::string MarkdownText(std::string_view text) {
  constexpr std::string_view kMarkup = "\\|`*[]<>&~";
  std::string out;
  for (const char c : Harmless(text)) {
    out.append(kMarkup.find(c) == std::string_view::npos ? 0 : 1, '\\') += c;
  }
  return out;
}

void PrintMarkdown(const Pieces& rows, const Result& header) {
  const auto line = [](const Cells& cells) { return Joined(cells, "| ", " | ", " |\n"); };
  Write(line(EachColumn(header, [&](size_t c) { return MarkdownText(header.column_name(c)); })));
  Write(line(EachColumn(
      header, [&](size_t c) { return IsNumber(header.column_type(c)) ? "---:" : "---"; })));
  WriteRows(rows, [&](const Result& piece, size_t r) {
    return line(EachColumn(piece, [&](size_t c) { return MarkdownText(piece.Text(r, c)); }));
  });
}

}  // namespace

void Print(const Result& header, const Pieces& rows, Format format, size_t max_rows) {
  if (header.column_count() == 0) return;
  switch (format) {
    case Format::kTable:
      return PrintTable(rows, header, isatty(STDOUT_FILENO) != 0 ? max_rows : SIZE_MAX);
    case Format::kCsv:
      return PrintCsv(rows, header);
    case Format::kJson:
      return PrintJson(rows, header);
    case Format::kMarkdown:
      return PrintMarkdown(rows, header);
  }
}

bool IsNumber(Type type) { return type.id() >= TypeId::kTinyInt && type.id() <= TypeId::kDecimal; }

}  // namespace quern::shell
