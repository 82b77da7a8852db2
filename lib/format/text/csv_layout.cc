#include "format/text/csv_layout.h"

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "column/text.h"
#include "format/text/spelling.h"
#include "format/text/totals_row.h"

namespace quern::internal {
namespace {

constexpr size_t kMaxTitleRows = 20;

bool HasNumberOrTime(const ProbedRow& row) {
  return std::ranges::any_of(row.cells, IsNumberOrTime);
}

size_t KnownNames(const ProbedRow& row, const ColumnNames& names) {
  return std::ranges::count_if(row.cells, [&](Cell cell) {
    return !cell.empty() && names.Find(cell).value_or(names.size()) < names.target_size();
  });
}

// Whether `test` holds for most of the values in one position of the rows.
bool HoldsForMost(ProbedRows rows, size_t position, bool (*test)(std::string_view)) {
  int64_t lead = 0;
  for (const ProbedRow& row : rows) {
    if (position >= row.cells.size() || IsMissingValue(row.cells[position])) continue;
    lead += test(row.cells[position]) ? 1 : -1;
  }
  return lead > 0;
}

// Whether the row's only numbers are two or more consecutive years, rising or falling.
bool ListsYears(const ProbedRow& row) {
  std::vector<int64_t> years;
  for (const Cell cell : row.cells) {
    if (!IsNumberOrTime(cell)) continue;
    years.push_back(cell.size() == 4 ? ParseBigInt(cell).value_or(0) : 0);
    if (years.back() < 1800 || years.back() > 2200) return false;
    if (years.size() > 1 && std::abs(years.back() - years[years.size() - 2]) != 1) return false;
  }
  return years.size() > 1;
}

// Whether the first row names periods, as in a pivoted table: dates above numbers, or years.
bool NamesPeriods(ProbedRows rows) {
  if (rows.size() < 2) return false;
  if (ListsYears(rows[0])) return std::ranges::none_of(rows.subspan(1), ListsYears);
  for (size_t i = 0; i < rows[0].cells.size(); ++i) {
    if (IsSpelledTime(rows[0].cells[i]) && HoldsForMost(rows.subspan(1), i, IsSpelledNumber)) {
      return true;
    }
  }
  return false;
}

// Whether the first row is of another kind than the values below it.
bool DiffersFromData(ProbedRows rows) {
  for (size_t i = 0; i < rows[0].cells.size(); ++i) {
    const Cell top = rows[0].cells[i];
    if (IsMissingValue(top) || IsNumberOrTime(top)) continue;
    if (HoldsForMost(rows.subspan(1), i, IsNumberOrTime)) return true;
  }
  return NamesPeriods(rows);
}

size_t LongestExtent(ProbedRows rows) {
  size_t extent = 0;
  for (const ProbedRow& row : rows) extent = std::max(extent, row.Extent());
  return extent;
}

// Also where a spreadsheet has put the remark in quotes.
bool StartsWithRemark(const ProbedRow& row) { return row.cells[0].starts_with("# "); }

// Rows above the header count as a title only if they are clearly narrower than the table, and
// something else marks the header: a blank row above it, the values below it, or its names.
size_t CountTitleRows(ProbedRows rows, const ColumnNames& names) {
  const size_t width = std::min(LongestExtent(rows), CommonWidthOf(rows).cells);
  for (size_t i = 0; i < std::min(rows.size(), kMaxTitleRows + 1); ++i) {
    const ProbedRow& row = rows[i];
    const size_t known = KnownNames(row, names);
    const bool is_narrow = row.Filled() < width && row.Filled() <= std::max<size_t>(2, width / 2);
    const bool is_in_title = i > 0 || (rows.size() > 1 && StartsWithRemark(rows[1]));
    const bool is_comment_in_title = is_in_title && StartsWithRemark(row) && known == 0;
    if ((is_narrow && known < row.Filled()) || is_comment_in_title) continue;
    if (HasNumberOrTime(row)) return NamesPeriods(rows.subspan(i)) ? i : 0;
    return known > 0 || row.follows_blank || DiffersFromData(rows.subspan(i)) ? i : 0;
  }
  return 0;
}

// How many words the first row has above columns that otherwise hold only numbers or times.
size_t CountLabels(ProbedRows rows) {
  if (HasNumberOrTime(rows[0])) return 0;
  const auto is_word = [](const ProbedRow& row, size_t i) {
    return i < row.cells.size() && !IsMissingValue(row.cells[i]) && !IsNumberOrTime(row.cells[i]);
  };
  const ProbedRows data = rows.subspan(1);
  size_t labels = 0;
  for (size_t i = 0; i < rows[0].cells.size(); ++i) {
    labels += is_word(rows[0], i) && HoldsForMost(data, i, IsNumberOrTime) &&
              std::ranges::none_of(data, [&](const ProbedRow& row) { return is_word(row, i); });
  }
  return labels;
}

// Whether the second row may hold names or units.
bool MayHaveSecondHeader(ProbedRows rows) {
  if (rows.size() < 3 || HasNumberOrTime(rows[1])) return false;
  const size_t labels = CountLabels(rows.subspan(1));
  // Above a table of words, a title shows only by the empty cells that a spreadsheet pads it with.
  if (labels == 0) {
    return rows[0].cells.size() == rows[1].Filled() && 2 * rows[0].Extent() <= rows[1].Filled();
  }
  // A single label, in a full row below a full header, is taken as a value. A dash is "no unit".
  const size_t filled = rows[1].Filled() - std::ranges::count(rows[1].cells, "-");
  return labels > 1 || StartsWithRemark(rows[0]) ||
         std::min(rows[0].Filled(), filled) < LongestExtent(rows.subspan(2));
}

// A later row that may be the header, below a title as wide as the table: it has labels, and an
// empty row above it but none below.
const ProbedRow* FindHeaderAfterGap(ProbedRows rows) {
  for (size_t i = 1; i + 1 < rows.size() && i <= kMaxTitleRows; ++i) {
    const bool follows_gap = rows[i].follows_blank || rows[i - 1].Extent() == 0;
    if (follows_gap && !rows[i + 1].follows_blank && CountLabels(rows.subspan(i)) > 0) {
      return &rows[i];
    }
  }
  return nullptr;
}

// With its line end.
std::string_view FirstLine(std::string_view text) {
  const size_t end = text.find_first_of("\r\n");
  if (end == std::string_view::npos) return text;
  return text.substr(0, end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
}

void SkipLine(ChunkReader& reader) {
  while (FirstLine(reader.head()).size() == reader.head().size() && reader.Extend()) continue;
  reader.Skip(FirstLine(reader.head()).size());
}

// Excel's way to name the delimiter is a first line such as sep=;
std::optional<char> TakeSeparatorLine(ChunkReader& reader) {
  const std::string_view head = reader.head();
  if (!head.starts_with("sep=") || head.substr(0, 6).find_first_of("\r\n") != 5) return {};
  const char delimiter = head[4];
  SkipLine(reader);
  return delimiter == '"' ? std::nullopt : std::optional(delimiter);
}

// "# Exported today" and "##fileformat=4", as opposed to the values #ff0000 and #hashtag.
bool ReadsAsRemark(std::string_view line) {
  return line.size() == 1 || std::string_view(" #\r\n").find(line[1]) != std::string_view::npos;
}

enum class TypeRow { kAbsent, kPossible, kPresent };

// ClickHouse's formats WithNamesAndTypes have a row of types between the header and the data.
// `rows` are those below the header.
TypeRow FindClickHouseTypes(ProbedRows rows, bool is_dump) {
  const auto is_type = [](Cell cell) {
    constexpr std::array<std::string_view, 16> kPrefixes = {
        "Int",       "UInt",           "Float", "Decimal", "String", "FixedString(", "Date",
        "Bool",      "UUID",           "IPv",   "Enum",    "Array(", "Map(",         "Tuple(",
        "Nullable(", "LowCardinality("};
    return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) {
      if (!cell.starts_with(prefix)) return false;
      const std::string_view rest = cell.substr(prefix.size());
      return rest.empty() || prefix.ends_with('(') || IsDecimalDigit(rest[0]) || rest[0] == '(' ||
             rest.starts_with("Time");
    });
  };
  if (rows.size() < 2 || !std::ranges::all_of(rows[0].cells, is_type)) return TypeRow::kAbsent;
  // Only a type such as UInt8 or Date can be borne out by the values below it.
  for (size_t i = 0; i < rows[0].cells.size(); ++i) {
    if (rows[0].cells[i].find("String") == Cell::npos &&
        HoldsForMost(rows.subspan(1), i, IsNumberOrTime)) {
      return TypeRow::kPresent;
    }
  }
  const bool stands_out = DiffersFromData(rows) || (is_dump && rows[0].cells.size() > 1 &&
                                                    std::ranges::none_of(rows[1].cells, is_type));
  return stands_out ? TypeRow::kPossible : TypeRow::kAbsent;
}

class CsvLayoutReader {
 public:
  CsvLayoutReader(ChunkReader& reader, const ReadOptions& options, ColumnNames& names,
                  const simd::Kernels& kernels)
      : reader_(reader), options_(options), names_(names), kernels_(kernels) {}

  CsvLayout Read(const std::string& path) {
    layout_ = {.path = path,
               .detects_comments = options_.format == FileFormat::kCsv && !options_.comment,
               .trusts_quotes = options_.quote.has_value()};
    const bool is_fenced =
        options_.format == FileFormat::kCsv && IsMarkdownFence(FirstLine(reader_.head()));
    if (is_fenced) layout_.non_data_rows.push_back({"```", ""});
    for (uint64_t left = options_.skip_lines.value_or(is_fenced ? 1 : 0); left > 0; --left) {
      if (reader_.head().empty() && !reader_.Extend()) break;
      SkipLine(reader_);
    }
    if (reader_.head().size() < kChunkBytes / 2) reader_.Extend();
    const std::optional<char> stated =
        options_.format == FileFormat::kCsv ? TakeSeparatorLine(reader_) : std::nullopt;
    delimiter_ = options_.delimiter ? options_.delimiter : stated;
    if (layout_.detects_comments) SkipLeadingComments();

    std::vector<ProbedRow> probed = Probe(0);
    while (probed.empty() && reader_.Extend()) probed = Probe(0);
    if (is_fenced && !probed.empty() && IsMarkdownFence(probed.back().text)) probed.pop_back();
    if (probed.empty()) return layout_;
    layout_.RefuseAmbiguousBackslashes({reader_.head().data(), probed.back().text.end()},
                                       reader_.line(), kernels_);
    ProbedRows rows = probed;
    if (!options_.skip_lines && options_.header != false && !is_dump()) {
      rows = rows.subspan(CountTitleRows(rows, names_));
    }
    SkipTo(rows[0].text.begin());
    ReadColumns(rows);
    return std::move(layout_);
  }

 private:
  bool is_dump() const { return layout_.dialect.has_escape_sequences; }
  void SkipTo(const char* position) { reader_.Skip(position - reader_.head().data()); }

  template <typename... Parts>
  [[noreturn]] void Refuse(ErrorCode code, const Parts&... parts) const {
    Fail(code, layout_.path, " line ", reader_.line(), ": ", parts...);
  }

  // Sets the dialect by the text that starts this far into the head, and returns its first rows.
  std::vector<ProbedRow> Probe(size_t offset) {
    const FileHead head{reader_.head().substr(offset), reader_.head_is_all(), kernels_};
    const SniffedDialect sniffed = SniffDialect(head, options_, delimiter_);
    layout_.dialect = sniffed.dialect;
    layout_.may_be_dump = sniffed.may_be_dump;
    return ProbeRows(head, layout_.dialect, arena_);
  }

  // The length of the blank lines and lines with a leading # at the start of the head.
  size_t LeadingHashLines() const {
    std::string_view rest = reader_.head();
    while (!rest.empty() && (rest[0] == '#' || rest[0] == '\n' || rest[0] == '\r')) {
      rest.remove_prefix(FirstLine(rest).size());
    }
    return reader_.head().size() - rest.size();
  }

  // A first line that starts with # may also be the header or data. The rows below it decide.
  void SkipLeadingComments() {
    const size_t size = LeadingHashLines();
    std::string_view lines = reader_.head().substr(0, size);
    if (lines.find('#') == std::string_view::npos) return;
    const std::vector<ProbedRow> below = Probe(size);
    if (below.empty()) return;
    const bool has_header_below =
        options_.header != false && (KnownNames(below[0], names_) > 0 || DiffersFromData(below));
    for (std::string_view line; !lines.empty(); reader_.Skip(line.size())) {
      line = FirstLine(lines);
      lines.remove_prefix(line.size());
      if (line[0] != '#') continue;
      const bool is_last = lines.find('#') == std::string_view::npos;
      if (!has_header_below && IsRowOfTable(line, is_last, below)) return;
      layout_.starts_with_comments = true;
    }
  }

  bool IsRowOfTable(std::string_view line, bool is_last, ProbedRows below) {
    const std::vector<ProbedRow> rows = ProbeRows({line, true, kernels_}, layout_.dialect, arena_);
    if (rows.empty()) return true;
    const size_t width = rows[0].cells.size();
    if (width != CommonWidthOf(below).cells && width != LongestExtent(below)) return false;
    if (!ReadsAsRemark(line)) return true;
    const bool is_like_data =
        HasNumberOrTime(below[0]) ? HasNumberOrTime(rows[0]) : options_.header == false;
    if (is_like_data) Refuse(ErrorCode::kData, kCommentOrRow);
    // NumPy writes its header as a comment, and a column may be named "# of items".
    if (!is_last || options_.header == false || HasNumberOrTime(rows[0])) return false;
    if (HasNumberOrTime(below[0]) || KnownNames(rows[0], names_) > 0) return true;
    // Above words, only the space after a comma tells a sentence from a header.
    if (width > 1 && rows[0].Filled() == width && line.find(", ") == std::string_view::npos) {
      Refuse(ErrorCode::kData, kCommentOrRow);
    }
    return false;
  }

  // The value of SKIP that makes `row` the first.
  int64_t LinesBefore(const ProbedRow& row) const {
    return reader_.line() - 1 + CountLineEnds({reader_.head().data(), row.text.data()}, kernels_);
  }

  bool HasHeader(ProbedRows rows, TypeRow types) const {
    const ProbedRow& first = rows[0];
    const size_t known = KnownNames(first, names_);
    const bool has_target = names_.target_size() > 0;
    const bool has_null_marker =
        !layout_.dialect.empty_is_null &&
        std::ranges::any_of(first.cells, [](Cell cell) { return cell.data() == nullptr; });
    if (has_null_marker) return false;
    if (!HasNumberOrTime(first) && types == TypeRow::kPresent) return true;
    if (!HasNumberOrTime(first) && types == TypeRow::kPossible) {
      Refuse(ErrorCode::kData, "the next row may be data or ClickHouse's row of types; say HEADER ",
             "true or false if it is data, or SKIP ", LinesBefore(rows[2]),
             " and HEADER false to leave out the names and types");
    }
    // A dump has no header unless it was asked for, so a value that is also a name does not count.
    if (is_dump() && !has_target) return DiffersFromData(rows);
    if (is_dump()) return known == first.cells.size() || (known > 0 && DiffersFromData(rows));
    if (known > 0) return true;
    if (HasNumberOrTime(first)) return !has_target && DiffersFromData(rows);
    if (!has_target || options_.add_columns) return true;
    Refuse(ErrorCode::kData, "the first row names none of the table's columns (it starts with ",
           Quoted(first.cells[0]), "); to load by position, say HEADER false if it is data, ",
           "or HEADER true if it is not");
  }

  void CheckHeaderText(const ProbedRow& row) const {
    if (row.text.starts_with("PAR1\x15")) {
      Refuse(ErrorCode::kData, "this is a Parquet file; use read_parquet, or say FORMAT parquet");
    }
    if (!IsValidUtf8(row.text) || !std::ranges::all_of(row.cells, IsValidUtf8)) {
      Refuse(ErrorCode::kData, kNotUtf8);
    }
    // UTF-16 without a byte-order mark would pass as UTF-8 with many zeros.
    if (row.text.find('\0') != std::string_view::npos) {
      Refuse(ErrorCode::kData,
             "the first row has a zero byte; remove it, or if the text is UTF-16, say ENCODING "
             "'utf-16le'");
    }
    if (row.has_quote_error && (row.text.starts_with('{') || row.text.starts_with("[{"))) {
      Refuse(ErrorCode::kData, "this looks like JSON; use read_json, or say FORMAT json");
    }
    if (row.has_quote_error) {
      Refuse(ErrorCode::kData, "a quote is out of place; if quotes are text, say QUOTE ''");
    }
  }

  // A table's types refuse such rows by themselves, whereas inferred ones would become text.
  void RefuseUnclearHeader(ProbedRows rows, bool has_header) const {
    if (options_.header || options_.all_varchar || names_.target_size() > 0) return;
    if (const ProbedRow* header = FindHeaderAfterGap(rows); header != nullptr && !is_dump()) {
      Refuse(ErrorCode::kData, "the rows above the empty one may be a title; say SKIP ",
             LinesBefore(*header),
             " to leave them out, or HEADER true or false if the table starts here");
    }
    if (!has_header || !MayHaveSecondHeader(rows)) return;
    Refuse(ErrorCode::kData, "the header may have a second row, of names or units; say SKIP ",
           LinesBefore(rows[1]), " to take the names from that row, SKIP ", LinesBefore(rows[2]),
           " and HEADER false to leave out both, or HEADER true to read it as data");
  }

  void ReadColumns(ProbedRows rows) {
    const ProbedRow& first = rows[0];
    if (first.cells.size() > kMaxFileColumns) {
      Refuse(ErrorCode::kLimit, "the row has more than ", kMaxFileColumns, " columns");
    }
    // The first row of a dump may hold binary values.
    if (options_.header != false && !is_dump()) CheckHeaderText(first);
    const TypeRow types = FindClickHouseTypes(rows.subspan(1), is_dump());
    const bool has_header = options_.header ? *options_.header : HasHeader(rows, types);
    if (types == TypeRow::kAbsent) RefuseUnclearHeader(rows, has_header);
    if (has_header && is_dump()) CheckHeaderText(first);

    const size_t target_size = names_.target_size();
    if (target_size > 0 &&
        (!has_header || (KnownNames(first, names_) == 0 && !options_.add_columns))) {
      if (first.cells.size() < target_size || first.Extent() > target_size) {
        Refuse(ErrorCode::kData, "the row has ", first.cells.size(), " values for ", target_size,
               " columns; list the columns after the table's name");
      }
      for (size_t i = 0; i < target_size; ++i) layout_.columns.emplace_back(i);
    } else {
      std::vector<Cell> header = has_header ? first.cells : std::vector<Cell>(first.cells.size());
      // Trailing columns that have neither a name nor a value come from a trailing delimiter.
      if (has_header) header.resize(std::min(LongestExtent(rows), header.size()));
      MatchColumnsByName(header);
    }
    if (is_dump()) SetCellKinds();
    if (has_header) SkipTo(rows[types == TypeRow::kPresent ? 1 : 0].text.end());
    if (has_header && !options_.header && !is_dump()) AddDoubtfulRows(first);
  }

  void AddDoubtfulRows(const ProbedRow& header) {
    const FileHead data{reader_.head(), reader_.head_is_all(), kernels_};
    if (const auto totals = FindTotalsRow(data, layout_.dialect)) {
      layout_.non_data_rows.push_back(
          {std::string(*totals),
           "the last row adds up the rows above it; leave it out with ON_ERROR 'skip', or say "
           "HEADER true to read all rows as data"});
    }
    // A table's types refuse a repeated header by themselves.
    if (names_.target_size() == 0 && header.Filled() > 1) {
      const size_t length = header.text.find_last_not_of("\r\n") + 1;
      layout_.non_data_rows.push_back({std::string(header.text.substr(0, length)),
                                       "the row repeats the header; leave it out with ON_ERROR "
                                       "'skip', or say HEADER true to read all rows as data"});
    }
  }

  void MatchColumnsByName(std::span<const Cell> header) {
    std::vector<std::string> names;
    for (const Cell cell : header) {
      names.push_back(cell.empty() ? Concat("column", names.size()) : std::string(cell));
    }
    layout_.columns = names_.ResolveAll(names);
    std::unordered_set<size_t> taken;
    for (size_t i = 0; i < names.size(); ++i) {
      const std::optional<size_t> column = layout_.columns[i];
      if (column && !taken.insert(*column).second) {
        Refuse(ErrorCode::kData, "the header has ", Quoted(names_.name(*column)), " twice");
      }
      if (!column && names_.refuses_unknown()) {
        Refuse(ErrorCode::kData, names_.ExplainUnknown(names[i]));
      }
    }
  }

  void SetCellKinds() {
    for (const std::optional<size_t>& column : layout_.columns) {
      const TypeId type = column ? names_.type(*column).value_or(TypeId::kVarchar).id()
                                 : TypeId::kBlob;  // A column that is left out may be binary.
      layout_.kinds.push_back(type == TypeId::kBlob   ? CellKind::kBytes
                              : type == TypeId::kList ? CellKind::kList
                                                      : CellKind::kText);
    }
  }

  ChunkReader& reader_;
  const ReadOptions& options_;
  ColumnNames& names_;
  const simd::Kernels& kernels_;
  std::optional<char> delimiter_;
  Arena arena_;
  CsvLayout layout_;
};

}  // namespace

bool CsvLayout::IsComment(const CsvRow& row) const {
  // With a delimiter it may be a row, even a bad one.
  return detects_comments && row.cells == 1 && columns.size() > 1 && ReadsAsRemark(row.text);
}

void CsvLayout::RefuseAmbiguousBackslashes(std::string_view rows, int64_t first_line,
                                           const simd::Kernels& kernels) const {
  if (!may_be_dump) return;
  const std::optional<size_t> at = FindAmbiguousBackslash(rows, dialect);
  if (!at) return;
  const std::string delimiter =
      dialect.delimiter == '\t' ? "" : Concat(", with DELIMITER '", dialect.delimiter, "'");
  const bool has_quotes = !delimiter.empty() && rows.find('"') != std::string_view::npos;
  Fail(ErrorCode::kData, path, " line ", first_line + CountLineEnds(rows.substr(0, *at), kernels),
       ": a backslash may be text or start an escape; for a dump from PostgreSQL, MySQL or "
       "ClickHouse say FORMAT text",
       delimiter, has_quotes ? " and QUOTE '\"'" : "", ", and to keep backslashes say FORMAT csv");
}

CsvLayout ReadCsvLayout(ChunkReader& reader, const std::string& path, const ReadOptions& options,
                        ColumnNames& names, const simd::Kernels& kernels) {
  return CsvLayoutReader(reader, options, names, kernels).Read(path);
}

}  // namespace quern::internal
