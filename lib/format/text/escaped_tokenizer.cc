#include "format/text/escaped_tokenizer.h"

#include "column/text.h"
#include "format/text/blob_text.h"

namespace quern::internal {
namespace {

// Decodes the escape sequence that follows a backslash, and advances past it. This covers
// PostgreSQL, MySQL and ClickHouse, which differ only in \0: the last two write a zero byte so
// even if digits follow, where PostgreSQL reads an octal number.
char TakeEscapeSequence(std::string_view& rest, CellKind kind) {
  const auto digits = [&](size_t from, size_t most, int base) {
    size_t count = 0;
    for (const char c : rest.substr(from, most)) {
      if (HexDigitValue(c) < 0 || HexDigitValue(c) >= base) break;
      ++count;
    }
    return count;
  };
  const auto take_number = [&](size_t from, size_t count, int base) {
    int value = 0;
    for (const char c : rest.substr(from, count)) value = value * base + HexDigitValue(c);
    rest.remove_prefix(from + count);
    return static_cast<char>(value);
  };
  if (const size_t count = digits(0, 3, 8); count > 0) {
    const bool is_zero_byte = rest[0] == '0' && (count < 3 || kind == CellKind::kBytes);
    return take_number(0, is_zero_byte ? 1 : count, 8);
  }
  if (rest[0] == 'x' && digits(1, 2, 16) > 0) return take_number(1, digits(1, 2, 16), 16);
  constexpr std::string_view kLetters = "bfnrtvZ";
  constexpr std::string_view kControls = "\b\f\n\r\t\v\x1A";
  const char c = rest[0];
  rest.remove_prefix(1);
  const size_t letter = kLetters.find(c);
  return letter == std::string_view::npos ? c : kControls[letter];
}

// Such as ['it\'s'], in which a quote opens the first string without being escaped itself.
bool IsClickHouseArray(std::string_view text) {
  const size_t first = text.find_first_of("'\"\\");
  return text.starts_with('[') && first != std::string_view::npos && text[first] == '\'';
}

}  // namespace

EscapedTokenizer::EscapedTokenizer(std::string_view text, const CsvDialect& dialect,
                                   std::span<const CellKind> kinds)
    : dialect_(dialect), kinds_(kinds), at_(text.data()), end_(text.data() + text.size()) {
  for (const char c : {dialect.delimiter, '\n', '\r', dialect.comment.value_or('\n')}) {
    is_special_[static_cast<uint8_t>(c)] = true;
  }
  is_special_['\\'] |= dialect.has_escape_sequences;
}

size_t EscapedTokenizer::WholeRows(std::string_view text, const CsvDialect& dialect) {
  if (!dialect.quote && !dialect.comment && dialect.has_escape_sequences &&
      dialect.line_end == CsvDialect::LineEnd::kLf) {
    // An LF ends a row unless an odd number of backslashes precede it, so search from the end.
    for (size_t end = text.rfind('\n'); end != std::string_view::npos; end = text.rfind('\n')) {
      text = text.substr(0, end);
      const size_t backslashes = end - (text.find_last_not_of('\\') + 1);
      if (backslashes % 2 == 0) return end + 1;
    }
    return 0;
  }
  size_t whole = 0;
  for (EscapedTokenizer tokens(text, dialect); !tokens.AtEnd();) {
    const CsvRow row = tokens.NextRaw([](size_t, const RawCell&) {});
    const bool has_line_end = tokens.position() != row.text.data() + row.text.size();
    if (has_line_end) whole = tokens.position() - text.data();
  }
  return whole;
}

size_t EscapedTokenizer::LineEndAt(const char* at) const {
  using LineEnd = CsvDialect::LineEnd;
  if (at == end_) return 0;
  if (*at == '\n') return dialect_.line_end == LineEnd::kCrLf ? 0 : 1;
  if (*at != '\r' || dialect_.line_end == LineEnd::kLf) return 0;
  if (at + 1 != end_ && at[1] == '\n') return 2;
  return dialect_.line_end == LineEnd::kAny ? 1 : 0;
}

// A comment, or the \. with which PostgreSQL ends its data.
bool EscapedTokenizer::AtLineWithoutRow() const {
  if (dialect_.has_escape_sequences && std::string_view(at_, end_).starts_with("\\.")) {
    return at_ + 2 == end_ || LineEndAt(at_ + 2) > 0;
  }
  if (!dialect_.comment) return false;
  const char* first = std::find_if(at_, end_, [&](char c) { return !dialect_.IsPadding(c); });
  return first != end_ && *first == *dialect_.comment;
}

EscapedTokenizer::RawCell EscapedTokenizer::ScanUnquoted() {
  const char* const start = at_;
  bool has_escape = false;
  for (; at_ != end_; ++at_) {
    if (!is_special_[static_cast<uint8_t>(*at_)]) continue;
    if (*at_ == dialect_.delimiter || *at_ == dialect_.comment || LineEndAt(at_) > 0) break;
    if (*at_ != '\\' || at_ + 1 == end_) continue;
    has_escape = true;
    ++at_;
  }
  return {.text = {start, at_}, .needs_decoding = has_escape};
}

EscapedTokenizer::RawCell EscapedTokenizer::ScanQuoted(const char* quote, CsvRow& row) {
  const CharacterOrNone escape = dialect_.has_escape_sequences ? '\\' : dialect_.escape;
  RawCell cell{.is_quoted = true};
  for (at_ = quote + 1; at_ != end_; ++at_) {
    const bool has_next = at_ + 1 != end_;
    if (has_next && (*at_ == escape || (*at_ == *quote && at_[1] == *quote))) {
      cell.needs_decoding = true;
      ++at_;
    } else if (*at_ == *quote) {
      cell.text = {quote + 1, at_++};
      const std::string_view after = ScanUnquoted().text;
      if (!dialect_.IsBlank(after)) row.error = std::max(row.error, CsvRow::Error::kTextAfterQuote);
      return cell;
    } else if (*at_ == '\n' || *at_ == '\r') {
      row.has_quoted_line_end = true;
    }
  }
  row.error = CsvRow::Error::kOpenQuote;
  return {.text = {end_, end_}, .is_quoted = true};
}

CsvRow EscapedTokenizer::NextRaw(absl::FunctionRef<void(size_t, const RawCell&)> emit) {
  const char* const start = at_;
  CsvRow row;
  for (bool has_cell = !AtLineWithoutRow(); has_cell;) {
    const char* first = at_;
    while (dialect_.quote && first != end_ && dialect_.IsPadding(*first)) ++first;
    const bool is_quoted = first != end_ && *first == dialect_.quote;
    const RawCell cell = is_quoted ? ScanQuoted(first, row) : ScanUnquoted();
    emit(row.cells++, cell);
    has_cell = at_ != end_ && *at_ == dialect_.delimiter;
    at_ += has_cell;
  }
  while (at_ != end_ && LineEndAt(at_) == 0) ++at_;  // Skips a comment.
  row.text = {start, at_};
  at_ += LineEndAt(at_);
  return row;
}

Cell EscapedTokenizer::Decode(const RawCell& raw, CellKind kind, Arena& arena) const {
  std::string_view rest = raw.is_quoted ? raw.text : dialect_.UnquotedCell(raw.text);
  if (!raw.needs_decoding || rest.data() == nullptr) return rest;
  if (kind == CellKind::kList && IsClickHouseArray(rest)) return rest;
  const size_t size = rest.size();
  char* const start = AllocateCell(arena, size);
  char* out = start;
  while (!rest.empty()) {
    char c = rest[0];
    rest.remove_prefix(1);
    if (rest.empty()) {
      // The last character stands for itself.
    } else if (dialect_.has_escape_sequences && c == '\\') {
      c = TakeEscapeSequence(rest, kind);
    } else if (raw.is_quoted && c == dialect_.quote) {
      rest.remove_prefix(1);  // The second of a doubled quote.
    } else if (c == dialect_.escape) {
      // Spark escapes the quote and the escape itself. MySQL adds separators and the zero byte.
      const char next = rest[0];
      const bool is_zero_byte = c == '\\' && next == '0';
      if (next == c || next == dialect_.quote || next == dialect_.delimiter || next == '\n' ||
          next == '\r' || is_zero_byte) {
        c = is_zero_byte ? '\0' : next;
        rest.remove_prefix(1);
      }
    }
    *out++ = c;
  }
  std::fill(out, start + size, '\0');  // Readers may load the bytes just past a cell.
  return {start, out};
}

CsvRow EscapedTokenizer::Next(Arena& arena, absl::FunctionRef<void(size_t, Cell)> emit) {
  bool is_utf8 = true;
  CsvRow row = NextRaw([&](size_t position, const RawCell& raw) {
    const CellKind kind = position < kinds_.size() ? kinds_[position] : CellKind::kText;
    Cell cell = Decode(raw, kind, arena);
    if (kind == CellKind::kBytes && cell.data() != nullptr) {
      cell = CopyCell(HexBlobOfDump(cell), arena);
    } else if (dialect_.has_escape_sequences) {
      is_utf8 &= IsValidUtf8(cell);
    }
    emit(position, cell);
  });
  if (!is_utf8) row.error = std::max(row.error, CsvRow::Error::kNotUtf8);
  return row;
}

}  // namespace quern::internal
