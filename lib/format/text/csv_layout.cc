#include "format/text/csv_layout.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "column/text.h"
#include "format/text/spelling.h"

namespace quern::internal {
namespace {

constexpr size_t kProbedRows = 200;
constexpr size_t kMaxTitleRows = 20;

struct ProbedRow {
  std::vector<Cell> cells;
  size_t begin = 0;  // In the head.
  size_t end = 0;
  bool has_quote_error = false;
  bool follows_blank = false;

  size_t Filled() const { return cells.size() - std::ranges::count(cells, Cell()); }
  // Up to the last cell that is filled.
  size_t Extent() const {
    size_t extent = cells.size();
    while (extent > 0 && cells[extent - 1].empty()) --extent;
    return extent;
  }
  bool HasValue() const { return std::ranges::any_of(cells, IsNumberOrTime); }
};

using ProbedRows = std::span<const ProbedRow>;

// The first rows that are not blank.
std::vector<ProbedRow> ProbeRows(const ChunkReader& reader, const CsvDialect& dialect,
                                 const simd::Kernels& kernels, Arena& arena) {
  std::string_view text = reader.head();
  if (!reader.head_is_all()) text = text.substr(0, dialect.WholeRows(text));
  std::vector<ProbedRow> rows;
  bool follows_blank = false;
  for (CsvTokenizer tokens(text, dialect, kernels); !tokens.AtEnd() && rows.size() < kProbedRows;) {
    ProbedRow row{.begin = static_cast<size_t>(tokens.position() - text.data())};
    const CsvRow found = tokens.Next(arena, [&](size_t position, Cell cell) {
      if (position <= kMaxFileColumns) row.cells.push_back(cell);
    });
    row.end = tokens.position() - text.data();
    row.has_quote_error = found.quote_error != CsvRow::QuoteError::kNone;
    row.follows_blank = std::exchange(follows_blank, dialect.IsBlank(found.text));
    if (!follows_blank) rows.push_back(std::move(row));
  }
  return rows;
}

// How many rows have the most common number of cells, and that number.
std::pair<size_t, size_t> CommonWidth(ProbedRows rows) {
  std::map<size_t, size_t> counts;
  std::pair<size_t, size_t> best;
  for (const ProbedRow& row : rows) {
    if (!row.has_quote_error) best = std::max(best, {++counts[row.cells.size()], row.cells.size()});
  }
  return best;
}

size_t KnownNames(const ProbedRow& row, const ColumnNames& names) {
  return std::ranges::count_if(row.cells, [&](Cell cell) {
    return !cell.empty() && names.Find(cell).value_or(names.size()) < names.target_size();
  });
}

// The one that cuts the most rows into the same number of cells.
char GuessDelimiter(const ChunkReader& reader, CsvDialect dialect, const simd::Kernels& kernels) {
  char best = dialect.quote == ',' ? '\t' : ',';
  std::tuple<size_t, size_t, size_t> best_score;
  // A comma is the likeliest to be part of a value, so it loses a tie.
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (delimiter == dialect.quote) continue;
    dialect.delimiter = delimiter;
    Arena arena;
    const std::vector<ProbedRow> rows = ProbeRows(reader, dialect, kernels, arena);
    const auto [agreeing, width] = CommonWidth(rows);
    const bool splits_first = !rows.empty() && !rows[0].has_quote_error && rows[0].cells.size() > 1;
    if (width < 2 && !splits_first) continue;
    const std::tuple<size_t, size_t, size_t> score(width < 2 ? 0 : agreeing, splits_first, width);
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
  }
  return best;
}

// Whether the first row has a word above a column of numbers or times.
bool StandsOut(ProbedRows rows) {
  for (size_t i = 0; i < rows[0].cells.size(); ++i) {
    const Cell top = rows[0].cells[i];
    if (IsMissingValue(top) || IsNumberOrTime(top)) continue;
    size_t values = 0;
    size_t words = 0;
    for (const ProbedRow& row : rows.subspan(1)) {
      if (i >= row.cells.size() || IsMissingValue(row.cells[i])) continue;
      ++(IsNumberOrTime(row.cells[i]) ? values : words);
    }
    if (values > words) return true;
  }
  return false;
}

// Rows above the header count as a title only if they are clearly narrower than the table, and
// something else marks the header: a blank row above it, the values below it, or its names.
size_t CountTitleRows(ProbedRows rows, const ColumnNames& names) {
  size_t width = 0;
  for (const ProbedRow& row : rows) width = std::max(width, row.Extent());
  width = std::min(width, CommonWidth(rows).second);
  for (size_t i = 0; i < std::min(rows.size(), kMaxTitleRows + 1); ++i) {
    const ProbedRow& row = rows[i];
    const size_t known = KnownNames(row, names);
    const bool is_narrow = row.Filled() < width && row.Filled() <= std::max<size_t>(2, width / 2);
    if (is_narrow && known < row.Filled()) continue;
    const bool is_marked = known > 0 || row.follows_blank || StandsOut(rows.subspan(i));
    return is_marked && !row.HasValue() ? i : 0;
  }
  return 0;
}

// Trailing columns that have neither a name nor a value come from a trailing delimiter.
size_t UsedWidth(ProbedRows rows) {
  size_t width = 0;
  for (const ProbedRow& row : rows) width = std::max(width, row.Extent());
  return std::min(width, rows[0].cells.size());
}

std::vector<std::optional<size_t>> ColumnsByName(std::span<const Cell> header, ColumnNames& names,
                                                 std::string_view place) {
  std::vector<std::optional<size_t>> columns;
  std::unordered_map<std::string, size_t> repeats;
  std::unordered_set<size_t> taken;
  for (const Cell cell : header) {
    const std::string base = cell.empty() ? Concat("column", columns.size()) : std::string(cell);
    std::string name = base;
    std::optional<size_t> column = names.Resolve(name);
    while (column && !taken.insert(*column).second) {
      if (*column < names.target_size()) {
        Fail(ErrorCode::kData, place, "the header has ", Quoted(names.name(*column)), " twice");
      }
      name = Concat(base, "_", ++repeats[base]);
      column = names.Resolve(name);
    }
    if (!column && names.refuses_unknown()) {
      Fail(ErrorCode::kData, place, names.ExplainUnknown(name));
    }
    columns.push_back(column);
  }
  return columns;
}

void SkipLine(ChunkReader& reader) {
  size_t end = 0;
  do {
    end = reader.head().find_first_of("\r\n");
  } while ((end == std::string_view::npos || end + 1 == reader.head().size()) && reader.Extend());
  const std::string_view head = reader.head();
  reader.Skip(end == std::string_view::npos ? head.size()
                                            : end + (head.substr(end, 2) == "\r\n" ? 2 : 1));
}

// Excel's way to name the delimiter is a first line such as sep=;
std::optional<char> TakeSeparatorLine(ChunkReader& reader) {
  const std::string_view head = reader.head();
  if (!head.starts_with("sep=") || head.substr(0, 6).find_first_of("\r\n") != 5) return {};
  const char delimiter = head[4];
  SkipLine(reader);
  return delimiter == '"' ? std::nullopt : std::optional(delimiter);
}

bool HasHeader(ProbedRows rows, const ColumnNames& names, bool adds_columns,
               std::string_view place) {
  if (KnownNames(rows[0], names) > 0) return true;
  if (rows[0].HasValue()) return names.target_size() == 0 && StandsOut(rows);
  if (names.target_size() == 0 || adds_columns) return true;
  Fail(ErrorCode::kData, place, "the first row names none of the table's columns (it starts with ",
       Quoted(rows[0].cells[0]), "); to load by position, say HEADER false if it is data, ",
       "or HEADER true if it is not");
}

}  // namespace

CsvLayout ReadCsvLayout(ChunkReader& reader, const std::string& path, const ReadOptions& options,
                        ColumnNames& names, const simd::Kernels& kernels) {
  for (uint64_t left = options.skip_lines.value_or(0); left > 0; --left) {
    if (reader.head().empty() && !reader.Extend()) break;
    SkipLine(reader);
  }
  if (reader.head().size() < kChunkBytes / 2) reader.Extend();
  const std::optional<char> stated = TakeSeparatorLine(reader);
  CsvLayout layout{{.quote = options.quote, .trim = options.trim, .null = options.null}};
  Arena arena;
  std::vector<ProbedRow> probed;
  do {
    const std::optional<char> known = options.delimiter ? options.delimiter : stated;
    layout.dialect.delimiter = known ? *known : GuessDelimiter(reader, layout.dialect, kernels);
    probed = ProbeRows(reader, layout.dialect, kernels, arena);
  } while (probed.empty() && reader.Extend());
  if (probed.empty()) return layout;

  ProbedRows rows = probed;
  if (!options.skip_lines && options.header != false) {
    rows = rows.subspan(CountTitleRows(rows, names));
  }
  const ProbedRow& first = rows[0];
  const std::string_view text = reader.head().substr(first.begin, first.end - first.begin);
  reader.Skip(first.begin);
  const std::string place = Concat(path, " line ", reader.line(), ": ");
  if (first.cells.size() > kMaxFileColumns) {
    Fail(ErrorCode::kLimit, place, "the row has more than ", kMaxFileColumns, " columns");
  }
  if (options.header != false) {
    // UTF-16 without a byte-order mark would pass as UTF-8 with many zeros.
    if (!IsValidUtf8(text) || text.find('\0') != std::string_view::npos) {
      Fail(ErrorCode::kData, place, kNotUtf8);
    }
    if (first.has_quote_error) {
      Fail(ErrorCode::kData, place, "a quote is out of place; if quotes are text, say QUOTE ''");
    }
  }

  const bool has_header =
      options.header ? *options.header : HasHeader(rows, names, options.add_columns, place);
  const bool by_position = names.target_size() > 0 &&
                           (!has_header || (KnownNames(first, names) == 0 && !options.add_columns));
  if (by_position) {
    if (first.cells.size() < names.target_size() || first.Extent() > names.target_size()) {
      Fail(ErrorCode::kData, place, "the row has ", first.cells.size(), " values for ",
           names.target_size(), " columns; list the columns after the table's name");
    }
    for (size_t i = 0; i < names.target_size(); ++i) layout.columns.emplace_back(i);
  } else {
    std::vector<Cell> header = has_header ? first.cells : std::vector<Cell>();
    header.resize(has_header ? UsedWidth(rows) : first.cells.size());
    layout.columns = ColumnsByName(header, names, place);
  }
  if (has_header) reader.Skip(text.size());
  return layout;
}

}  // namespace quern::internal
