// The syntax of a delimited file, and what a tokenizer reports about each of its rows.
#pragma once

#include "format/text/records.h"

namespace quern::internal {

// A quote is special only at the start of a cell, after any padding; 5" is text.
struct CsvDialect {
  enum class LineEnd { kAny, kLf, kCrLf };

  char delimiter = ',';
  CharacterOrNone quote = '"';
  CharacterOrNone escape;  // Within quotes only. A doubled quote is understood in any dialect.
  CharacterOrNone comment;
  // FORMAT text: a backslash starts an escape sequence, within quotes or not.
  bool has_escape_sequences = false;
  LineEnd line_end = LineEnd::kAny;
  bool trim = true;
  bool empty_is_null = true;
  std::string_view null = kCsvNull;

  // Whether CsvTokenizer can read it. The other dialects need EscapedTokenizer.
  bool is_plain() const { return !escape && !comment && !has_escape_sequences; }

  bool IsPadding(char c) const { return (c == ' ' || c == '\t') && c != delimiter; }
  // Whether a row has nothing but delimiters and padding.
  bool IsBlank(std::string_view row) const {
    return std::ranges::all_of(row, [&](char c) { return c == delimiter || IsPadding(c); });
  }
  // The value of a cell that has no quotes or escapes.
  Cell UnquotedCell(std::string_view text) const;
  // The length of the whole rows at the start of `text`, which may be 0.
  size_t WholeRows(std::string_view text) const;
};

struct CsvRow {
  // In rising order of severity.
  enum class Error : uint8_t { kNone, kNotUtf8, kTextAfterQuote, kOpenQuote };

  bool has_quote_error() const { return error >= Error::kTextAfterQuote; }

  std::string_view text;  // Without its line end.
  size_t cells = 0;       // 0 for a line that holds no row, such as a comment.
  Error error = Error::kNone;
  bool has_quoted_line_end = false;
};

}  // namespace quern::internal
