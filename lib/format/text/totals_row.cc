#include "format/text/totals_row.h"

#include <cmath>

#include "base/text.h"
#include "column/text.h"
#include "format/text/spelling.h"

namespace quern::internal {
namespace {

bool LastRowHasSum(ProbedRows rows, size_t position, char decimal_mark) {
  const auto number_in = [&](const ProbedRow& row) {
    const Cell cell = position < row.cells.size() ? row.cells[position] : Cell();
    const std::optional<std::string> plain =
        PlainNumber(AccountingNegative(cell).value_or(std::string(cell)), decimal_mark);
    return plain ? ParseDouble(*plain).value_or(0) : 0;
  };
  double sum = 0;
  for (const ProbedRow& row : rows.first(rows.size() - 1)) sum += number_in(row);
  // A spreadsheet adds up exact values, but saves them rounded as it shows them.
  constexpr double kTolerance = 0.001;
  return std::abs(number_in(rows.back()) - sum) < kTolerance * std::abs(sum);
}

}  // namespace

bool IsTotalsLabel(std::string_view text) {
  static constexpr std::array<std::string_view, 4> kLabels = {"total", "totals", "grand total",
                                                              "sum"};
  return std::ranges::any_of(kLabels,
                             [&](std::string_view label) { return SameName(label, text); });
}

std::optional<std::string_view> FindTotalsRow(const FileHead& data, const CsvDialect& dialect) {
  const size_t last = data.text.find_last_not_of(std::string{dialect.delimiter, ' ', '\r', '\n'});
  if (!data.is_whole_file || last == std::string_view::npos) return std::nullopt;
  std::string_view line = data.text.substr(data.text.find_last_of("\r\n", last) + 1);
  line = line.substr(0, line.find_first_of("\r\n"));
  if (!IsTotalsLabel(TrimSpaces(line.substr(0, line.find(dialect.delimiter))))) return std::nullopt;

  Arena arena;
  const std::vector<ProbedRow> rows = ProbeRows(data, dialect, arena, SIZE_MAX);
  if (rows.size() < 3) return std::nullopt;
  const size_t width = std::min(rows.back().cells.size(), CommonWidthOf(rows).cells);
  for (size_t i = 1; i < width; ++i) {
    if (LastRowHasSum(rows, i, '.') || LastRowHasSum(rows, i, ',')) return line;
  }
  return std::nullopt;
}

}  // namespace quern::internal
