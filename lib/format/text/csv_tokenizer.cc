#include "format/text/csv_tokenizer.h"

namespace quern::internal {

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): ListMarks fills the marks.
CsvTokenizer::CsvTokenizer(std::string_view text, const CsvDialect& dialect,
                           const simd::Kernels& kernels)
    : dialect_(dialect),
      kernels_(kernels),
      quote_(dialect.quote ? *dialect.quote : kNoQuote),
      null_start_(dialect.null.empty() ? ' ' : dialect.null[0]),
      empty_cell_(dialect.UnquotedCell(text.substr(0, 0))),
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
    return {Bare(start, end), end, CsvRow::Error::kNone};
  }

  size_t doubled = 0;
  bool has_line_end = false;
  const char* close = NextMark();
  for (;; close = NextMark()) {
    if (close == end_) return {{}, end_, CsvRow::Error::kOpenQuote};
    if (*close != quote_) {
      has_line_end |= *close != dialect_.delimiter;
      continue;
    }
    if (close + 1 == end_ || close[1] != quote_) break;
    ++doubled;
    NextMark();
  }
  Cell cell(quote + 1, close);
  if (doubled > 0) {
    char* out = AllocateCell(arena, cell.size() - doubled);
    cell = {out, cell.size() - doubled};
    // The first quote of each pair is overwritten. Nothing here waits for the byte before it.
    const char mark = *quote;
    size_t is_dropped = 0;
    for (const char c : std::string_view(quote + 1, close)) {
      is_dropped = static_cast<size_t>(c == mark) & ~is_dropped;
      *out = c;
      out += 1 - is_dropped;
    }
  }
  const char* const end = end_of_cell();
  return {cell, end,
          is_padding(close + 1, end) ? CsvRow::Error::kNone : CsvRow::Error::kTextAfterQuote,
          has_line_end};
}

}  // namespace quern::internal
