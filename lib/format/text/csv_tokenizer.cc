#include "format/text/csv_tokenizer.h"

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

size_t CsvDialect::WholeRows(std::string_view text) const {
  // An LF may follow.
  if (text.ends_with('\r')) text.remove_suffix(1);
  // A quote that opens no cell and is not half of a pair closes a cell or is text. What follows it
  // is outside quotes either way, so one near the end spares reading all that is before.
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

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): ListMarks fills the marks.
CsvTokenizer::CsvTokenizer(std::string_view text, const CsvDialect& dialect,
                           const simd::Kernels& kernels)
    : dialect_(dialect),
      kernels_(kernels),
      quote_(dialect.quote ? *dialect.quote : kNoQuote),
      null_start_(dialect.null.empty() ? ' ' : dialect.null[0]),
      next_row_(text.data()),
      end_(text.data() + text.size()),
      unlisted_(text.data()) {}

void CsvTokenizer::ListMarks() {
  const std::array wanted = {dialect_.delimiter, '\n', '\r', dialect_.quote.value_or('\n')};
  size_t count = 0;
  while (count == 0) {
    window_ = unlisted_;
    const size_t size = std::min<size_t>(kWindowBytes, end_ - window_);
    unlisted_ += size;
    count = kernels_.find_bytes(window_, size, wanted.data(), marks_.data());
    if (unlisted_ == end_) marks_[count++] = static_cast<uint32_t>(size);
  }
  next_mark_ = marks_.data();
  marks_end_ = next_mark_ + count;
}

Cell CsvTokenizer::PaddedOrNull(std::string_view text) const {
  if (dialect_.trim) {
    while (!text.empty() && dialect_.IsPadding(text.front())) text.remove_prefix(1);
    while (!text.empty() && dialect_.IsPadding(text.back())) text.remove_suffix(1);
  }
  return text.empty() || text == dialect_.null ? Cell() : text;
}

CsvTokenizer::QuotedCell CsvTokenizer::ReadQuoted(const char* start, const char* quote,
                                                  Arena& arena) {
  const auto is_padding = [&](const char* begin, const char* end) {
    while (begin != end && dialect_.IsPadding(*begin)) ++begin;
    return begin == end;
  };
  const auto end_of_cell = [&] {
    const char* mark = NextMark();
    while (mark != end_ && *mark == quote_) mark = NextMark();
    return mark;
  };
  if (!is_padding(start, quote)) {
    const char* const end = end_of_cell();
    return {Bare(start, end), end, CsvRow::QuoteError::kNone};
  }

  size_t doubled = 0;
  const char* close = NextMark();
  for (;; close = NextMark()) {
    if (close == end_) return {{}, end_, CsvRow::QuoteError::kOpenQuote};
    if (*close != quote_) continue;
    if (close + 1 == end_ || close[1] != quote_) break;
    ++doubled;
    NextMark();
  }
  Cell cell(quote + 1, close);
  if (doubled > 0) {
    char* out = AllocateCell(arena, cell.size() - doubled);
    cell = {out, cell.size() - doubled};
    for (const char* in = quote + 1; in != close; in += *in == quote_ ? 2 : 1) *out++ = *in;
  }
  const char* const end = end_of_cell();
  return {
      cell, end,
      is_padding(close + 1, end) ? CsvRow::QuoteError::kNone : CsvRow::QuoteError::kTextAfterQuote};
}

}  // namespace quern::internal
