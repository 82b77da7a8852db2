// Splits rows of standard CSV into cells. A SIMD kernel lists the "marks", which are the positions
// of delimiters, quotes and line ends, and only those are visited.
#pragma once

#include <array>

#include "format/text/csv_dialect.h"

namespace quern::internal {

class CsvTokenizer {
 public:
  // `text` is padded as a chunk is.
  CsvTokenizer(std::string_view text, const CsvDialect& dialect, const simd::Kernels& kernels);

  bool AtEnd() const { return next_row_ == end_; }
  const char* position() const { return next_row_; }

  // Calls emit(position, cell) for each cell of the next row. Unescaped cells go into `arena`.
  template <typename Emit>
  CsvRow Next(Arena& arena, Emit emit) {
    const char delimiter = dialect_.delimiter;
    const char* start = next_row_;
    const char* mark = nullptr;
    CsvRow::Error error = CsvRow::Error::kNone;
    bool has_quoted_line_end = false;
    size_t cells = 0;
    do {
      mark = NextMark();
      if (*mark == quote_ && mark != end_) [[unlikely]] {
        const QuotedCell quoted = ReadQuoted(start, mark, arena);
        emit(cells++, quoted.cell);
        mark = quoted.end;
        error = std::max(error, quoted.error);
        has_quoted_line_end |= quoted.has_line_end;
      } else {
        emit(cells++, Bare(start, mark));
      }
      start = mark + 1;
    } while (*mark == delimiter && mark != end_);
    const CsvRow row{{next_row_, mark}, cells, error, has_quoted_line_end};
    if (*mark == '\r' && start < end_ && *start == '\n') start = NextMark() + 1;
    next_row_ = std::min(start, end_);
    return row;
  }

 private:
  struct QuotedCell {
    Cell cell;
    const char* end;
    CsvRow::Error error;
    bool has_line_end = false;
  };
  static constexpr size_t kWindowBytes = 4096;
  static constexpr int kNoQuote = 256;

  // The next special character, or the end.
  const char* NextMark() {
    if (next_mark_ == marks_end_) [[unlikely]]
      ListMarks();
    return window_ + *next_mark_++;
  }
  void ListMarks();

  Cell Bare(const char* begin, const char* end) const {
    if (begin == end) return empty_cell_;
    if (static_cast<uint8_t>(begin[0]) <= ' ' || static_cast<uint8_t>(end[-1]) <= ' ' ||
        begin[0] == null_start_) [[unlikely]] {
      return dialect_.UnquotedCell({begin, end});
    }
    return {begin, end};
  }
  QuotedCell ReadQuoted(const char* start, const char* quote, Arena& arena);

  const CsvDialect dialect_;
  const simd::Kernels& kernels_;
  const int quote_;
  const char null_start_;
  const Cell empty_cell_;
  const char* next_row_;
  const char* const end_;
  const char* window_ = nullptr;
  const char* unlisted_;
  const uint32_t* next_mark_ = nullptr;
  const uint32_t* marks_end_ = nullptr;
  std::array<uint32_t, kWindowBytes + simd::kPositionSlack> marks_;
};

}  // namespace quern::internal
