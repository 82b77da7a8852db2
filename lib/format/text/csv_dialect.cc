#include "format/text/csv_dialect.h"

#include "format/text/escaped_tokenizer.h"

namespace quern::internal {
namespace {

bool OpensCell(const CsvDialect& dialect, std::string_view text, size_t at) {
  while (at > 0 && dialect.IsPadding(text[at - 1])) --at;
  return at == 0 || text[at - 1] == dialect.delimiter || text[at - 1] == '\n' ||
         text[at - 1] == '\r';
}

// The end of the last row that ends after `outside`, which is not within quotes; or else 0.
size_t EndOfRows(const CsvDialect& dialect, std::string_view text, size_t outside) {
  constexpr size_t kNone = std::string_view::npos;
  const std::optional<char> quote = dialect.quote;
  for (size_t whole = 0;;) {
    size_t open = quote ? text.find(*quote, outside) : kNone;
    while (open != kNone && !OpensCell(dialect, text, open)) open = text.find(*quote, open + 1);
    for (size_t end = std::min(open, text.size()); end > outside; --end) {
      if (text[end - 1] != '\n' && text[end - 1] != '\r') continue;
      whole = end;
      break;
    }
    if (open == kNone) return whole;
    size_t close = text.find(*quote, open + 1);
    while (close != kNone && close + 1 < text.size() && text[close + 1] == *quote) {
      close = text.find(*quote, close + 2);
    }
    if (close == kNone) return whole;
    outside = close + 1;
  }
}

}  // namespace

Cell CsvDialect::UnquotedCell(std::string_view text) const {
  if (trim) {
    while (!text.empty() && IsPadding(text.front())) text.remove_prefix(1);
    while (!text.empty() && IsPadding(text.back())) text.remove_suffix(1);
  }
  return (text.empty() && empty_is_null) || text == null ? Cell() : text;
}

size_t CsvDialect::WholeRows(std::string_view text) const {
  // A final CR may be the first half of CR LF.
  if (text.ends_with('\r')) text.remove_suffix(1);
  if (!is_plain()) return EscapedTokenizer::WholeRows(text, *this);
  // A quote that neither opens a cell nor is doubled must close a cell or be text. Either way the
  // next byte is outside quotes, so the scan can start at such a quote near the end of the text.
  const auto ends_quoting = [&](size_t at) {
    return !OpensCell(*this, text, at) && text[at - 1] != *quote && text[at + 1] != *quote;
  };
  if (quote) {
    size_t at = text.find(*quote, text.size() - std::min<size_t>(text.size() / 2, 4096));
    while (at < text.size() - 1 && !ends_quoting(at)) at = text.find(*quote, at + 1);
    const size_t whole = at < text.size() - 1 ? EndOfRows(*this, text, at + 1) : 0;
    if (whole > 0) return whole;
  }
  return EndOfRows(*this, text, 0);
}

}  // namespace quern::internal
