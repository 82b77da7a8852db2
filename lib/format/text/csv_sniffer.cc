#include "format/text/csv_sniffer.h"

#include <map>

#include "format/text/csv_tokenizer.h"
#include "format/text/escaped_tokenizer.h"

namespace quern::internal {
namespace {

std::string_view WholeRowsOf(const FileHead& head, const CsvDialect& dialect) {
  return head.is_whole_file ? head.text : head.text.substr(0, dialect.WholeRows(head.text));
}

// Calls `read` with the tokenizer that suits the dialect.
template <typename Read>
void WithTokenizer(const FileHead& head, const CsvDialect& dialect, Read read) {
  const std::string_view text = WholeRowsOf(head, dialect);
  if (dialect.is_plain()) return read(CsvTokenizer(text, dialect, head.kernels));
  read(EscapedTokenizer(text, dialect));
}

// The delimiter that cuts the most rows into the same number of cells.
char GuessDelimiter(const FileHead& head, CsvDialect dialect) {
  char best = dialect.quote == ',' ? '\t' : ',';
  std::tuple<size_t, size_t, size_t> best_score;
  // A comma is the likeliest to be part of a value, so it loses a tie.
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (delimiter == dialect.quote || delimiter == dialect.comment || delimiter == dialect.escape) {
      continue;
    }
    dialect.delimiter = delimiter;
    Arena arena;
    const std::vector<ProbedRow> rows = ProbeRows(head, dialect, arena);
    const auto [agreeing, width] = CommonWidthOf(rows);
    const bool splits_first = !rows.empty() && !rows[0].has_quote_error && rows[0].cells.size() > 1;
    if (width < 2 && !splits_first) continue;
    const std::tuple<size_t, size_t, size_t> score(width < 2 ? 0 : agreeing, splits_first, width);
    if (score > best_score) std::tie(best, best_score) = std::pair(delimiter, score);
  }
  return best;
}

// How badly a dialect fits all the rows of the head.
struct Misfits {
  size_t total() const { return quote_errors + other_widths; }
  bool IsBetterThan(const Misfits& other) const {
    return quote_errors == 0 && total() < other.total();
  }

  size_t quote_errors = 0;
  size_t other_widths = 0;
};

Misfits CountMisfits(const FileHead& head, const CsvDialect& dialect) {
  Misfits misfits;
  std::map<size_t, size_t> rows_by_width;
  size_t most = 0;
  WithTokenizer(head, dialect, [&](auto tokens) {
    for (Arena arena; !tokens.AtEnd();) {
      const CsvRow row = tokens.Next(arena, [](size_t, Cell) {});
      if (row.has_quote_error()) {
        ++misfits.quote_errors;
      } else if (row.cells > 0 && !dialect.IsBlank(row.text)) {
        ++misfits.other_widths;
        most = std::max(most, ++rows_by_width[row.cells]);
      }
    }
  });
  misfits.other_widths -= most;
  return misfits;
}

// The signs, in rows that are read as CSV, that PostgreSQL, MySQL or ClickHouse dumped them.
class DumpSigns {
 public:
  DumpSigns(std::string_view rows, const CsvDialect& dialect)
      : has_tabs_(dialect.delimiter == '\t') {
    for (EscapedTokenizer tokens(rows, dialect); !tokens.AtEnd() && !is_refuted_;) {
      bool has_marker = false;
      bool has_value = false;
      bool has_quotes = false;
      const CsvRow row = tokens.NextRaw([&](size_t, const EscapedTokenizer::RawCell& cell) {
        const bool is_marker = !cell.is_quoted && cell.text == kCsvNull;
        has_marker |= is_marker;
        has_value |= !is_marker && !cell.text.empty();
        has_quotes |= cell.is_quoted;
        if (!is_marker) AddCell(cell);
      });
      // Quern's own CSV starts a row of NULLs with the marker, which is therefore no sign alone.
      has_null_marker_ |= has_marker && has_value;
      well_quoted_rows_ += has_quotes && !row.has_quote_error();
    }
    if (has_null_marker_ && escape_ == nullptr) escape_ = quoted_escape_;
  }

  // Whether a backslash stands where none of them writes one.
  bool is_refuted() const { return is_refuted_; }
  bool has_escape() const { return !is_refuted_ && escape_ != nullptr; }
  // Without tabs or the NULL marker, DOMAIN\name is far more common than a dump.
  const char* ambiguous_escape() const {
    return has_escape() && (has_tabs_ || has_null_marker_) ? escape_ : nullptr;
  }
  bool has_null_marker() const { return has_null_marker_; }
  size_t well_quoted_rows() const { return well_quoted_rows_; }

 private:
  void AddCell(const EscapedTokenizer::RawCell& cell) {
    const std::string_view text = cell.text;
    // Only CSV doubles a quote. Between tabs, though, the quotes may be part of the value.
    is_refuted_ |= cell.needs_decoding && !has_tabs_;
    for (size_t at = text.find('\\'); at != std::string_view::npos; at = text.find('\\', at + 2)) {
      // MySQL puts a backslash before a delimiter or line end, which CSV takes as the cell's end.
      const char next = at + 1 < text.size() ? text[at + 1] : cell.is_quoted ? '"' : '\n';
      const auto is_one_of = [&](std::string_view set) { return set.find(next) != set.npos; };
      is_refuted_ |= !is_one_of("\\0\nbfnrtv'") && text != "\\.";
      if (!cell.is_quoted) {
        if (escape_ == nullptr) escape_ = &text[at];
      } else if (!is_one_of("\\0\n")) {
        // Only MySQL writes quoted cells, and with no other escapes than these.
        is_refuted_ |= !has_tabs_;
      } else if (quoted_escape_ == nullptr && !cell.needs_decoding) {
        quoted_escape_ = &text[at];
      }
    }
  }

  const bool has_tabs_;
  const char* escape_ = nullptr;
  const char* quoted_escape_ = nullptr;
  bool is_refuted_ = false;
  bool has_null_marker_ = false;
  size_t well_quoted_rows_ = 0;
};

// MySQL leaves a CR in a value as it is, so a dump has one kind of line end throughout.
CsvDialect::LineEnd LineEndOfDump(std::string_view text) {
  size_t feeds = 0;
  size_t pairs = 0;
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    ++feeds;
    pairs += at > 0 && text[at - 1] == '\r';
  }
  if (feeds == 0) return CsvDialect::LineEnd::kAny;
  return 2 * pairs > feeds ? CsvDialect::LineEnd::kCrLf : CsvDialect::LineEnd::kLf;
}

CsvDialect DumpDialect(const FileHead& head, const ReadOptions& options, char delimiter) {
  return {.delimiter = delimiter,
          .quote = options.quote.value_or(std::nullopt),
          .comment = options.comment.value_or(std::nullopt),
          .has_escape_sequences = true,
          .line_end = LineEndOfDump(head.text),
          .trim = options.trim.value_or(false),
          .empty_is_null = false,
          .null = options.null ? *options.null : kCsvNull};
}

// Standard CSV, unless the head is malformed as such and better formed in another dialect.
CsvDialect ChooseQuoting(const FileHead& head, const ReadOptions& options,
                         const CsvDialect& standard, bool knows_delimiter) {
  const auto contains = [&](auto part) { return head.text.find(part) != std::string_view::npos; };
  const bool may_have_escapes = !options.escape && contains('\\');
  const bool may_lack_quoting = !options.quote && standard.delimiter == '\t' && contains('"');
  if (!may_have_escapes && !may_lack_quoting) return standard;
  const Misfits misfits = CountMisfits(head, standard);
  if (misfits.total() == 0) return standard;

  if (may_have_escapes && standard.quote && contains(std::string{'\\', *standard.quote})) {
    CsvDialect escaped = standard;
    escaped.escape = '\\';
    if (!knows_delimiter) escaped.delimiter = GuessDelimiter(head, escaped);
    if (CountMisfits(head, escaped).IsBetterThan(misfits)) return escaped;
  }

  CsvDialect unquoted = standard;
  unquoted.quote = std::nullopt;
  const Misfits unquoted_misfits = CountMisfits(head, unquoted);
  if (may_have_escapes && !options.names_format && !options.quote &&
      DumpSigns(WholeRowsOf(head, unquoted), unquoted).has_escape()) {
    const CsvDialect dump = DumpDialect(head, options, standard.delimiter);
    const Misfits dump_misfits = CountMisfits(head, dump);
    if (dump_misfits.IsBetterThan(misfits) && dump_misfits.IsBetterThan(unquoted_misfits)) {
      return dump;
    }
  }

  // Tab-separated files often have no quoting. But this must not hide a file that was cut off, or
  // the one broken row of a file that does use quotes.
  const bool is_cut_off = head.is_whole_file && !head.text.ends_with('\n') &&
                          !head.text.ends_with('\r') && std::ranges::count(head.text, '"') % 2 != 0;
  if (may_lack_quoting && misfits.quote_errors > 0 && !is_cut_off &&
      unquoted_misfits.IsBetterThan(misfits)) {
    const DumpSigns signs(WholeRowsOf(head, standard), standard);
    if (signs.has_null_marker() || signs.well_quoted_rows() < misfits.quote_errors) return unquoted;
  }
  return standard;
}

}  // namespace

size_t ProbedRow::Extent() const {
  size_t extent = cells.size();
  while (extent > 0 && cells[extent - 1].empty()) --extent;
  return extent;
}

std::vector<ProbedRow> ProbeRows(const FileHead& head, const CsvDialect& dialect, Arena& arena,
                                 size_t most_rows) {
  std::vector<ProbedRow> rows;
  WithTokenizer(head, dialect, [&](auto tokens) {
    bool follows_blank = false;
    while (!tokens.AtEnd() && rows.size() < most_rows) {
      ProbedRow row;
      const CsvRow found = tokens.Next(arena, [&](size_t position, Cell cell) {
        if (position <= kMaxFileColumns) row.cells.push_back(cell);
      });
      if (found.cells == 0) continue;
      row.text = {found.text.data(), tokens.position()};
      row.has_quote_error = found.has_quote_error();
      const bool is_blank = !dialect.has_escape_sequences && dialect.IsBlank(found.text);
      row.follows_blank = std::exchange(follows_blank, is_blank);
      if (!is_blank) rows.push_back(std::move(row));
    }
  });
  return rows;
}

CommonWidth CommonWidthOf(ProbedRows rows) {
  std::map<size_t, size_t> rows_by_width;
  CommonWidth best;
  for (const ProbedRow& row : rows) {
    if (row.has_quote_error) continue;
    best = std::max(best, {++rows_by_width[row.cells.size()], row.cells.size()});
  }
  return best;
}

SniffedDialect SniffDialect(const FileHead& head, const ReadOptions& options,
                            std::optional<char> delimiter) {
  if (options.format == FileFormat::kText) {
    return {DumpDialect(head, options, delimiter.value_or('\t'))};
  }
  CsvDialect dialect{.quote = options.quote.value_or('"'),
                     .escape = options.escape.value_or(std::nullopt),
                     .comment = options.comment.value_or(std::nullopt),
                     .trim = options.trim.value_or(true),
                     .null = options.null ? *options.null : kCsvNull};
  if (dialect.escape == dialect.quote || !dialect.quote) dialect.escape = std::nullopt;
  dialect.delimiter = delimiter ? *delimiter : GuessDelimiter(head, dialect);
  dialect = ChooseQuoting(head, options, dialect, delimiter.has_value());

  const bool has_tabs = dialect.delimiter == '\t';
  if (options.names_format || options.escape || dialect.escape || dialect.has_escape_sequences ||
      dialect.null != kCsvNull) {
    return {dialect};
  }
  if (head.text.find('\\') == std::string_view::npos) return {dialect, has_tabs};
  const DumpSigns signs(WholeRowsOf(head, dialect), dialect);
  // Whoever names the NULL marker for a file with quotes has CSV in mind.
  if (signs.is_refuted() || (options.null && signs.well_quoted_rows() > 0)) return {dialect};
  if (has_tabs && signs.has_null_marker() && signs.well_quoted_rows() == 0) {
    // Since NULL has a marker and nothing is quoted, the cells are the values as they were.
    dialect.empty_is_null = false;
    dialect.trim = options.trim.value_or(false);
  }
  return {dialect, has_tabs || signs.has_null_marker()};
}

std::optional<size_t> FindAmbiguousBackslash(std::string_view rows, const CsvDialect& dialect) {
  size_t at = rows.find('\\');
  while (at != std::string_view::npos && rows.substr(at).starts_with(kCsvNull)) {
    at = rows.find('\\', at + kCsvNull.size());
  }
  if (at == std::string_view::npos) return std::nullopt;
  const char* const escape = DumpSigns(rows, dialect).ambiguous_escape();
  return escape == nullptr ? std::nullopt : std::optional<size_t>(escape - rows.data());
}

}  // namespace quern::internal
