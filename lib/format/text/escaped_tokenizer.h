// Splits rows into cells in the dialects that have escapes or comments, a byte at a time.
#pragma once

#include <array>

#include "format/text/csv_dialect.h"

namespace quern::internal {

// How the escape sequences of FORMAT text are decoded, which depends on the column's type.
enum class CellKind : uint8_t {
  kText,
  kBytes,  // May be any bytes. The cell is given as \x and hexadecimal digits.
  kList,   // ClickHouse escapes the strings within an array, but not the array again.
};

class EscapedTokenizer {
 public:
  // A cell as the file has it, without its quotes.
  struct RawCell {
    std::string_view text;
    bool is_quoted = false;
    bool needs_decoding = false;
  };

  // `text` is padded as a chunk is. `kinds` is by position, and kText where it has no entry.
  EscapedTokenizer(std::string_view text, const CsvDialect& dialect,
                   std::span<const CellKind> kinds = {});

  // As CsvDialect::WholeRows.
  static size_t WholeRows(std::string_view text, const CsvDialect& dialect);

  bool AtEnd() const { return at_ == end_; }
  const char* position() const { return at_; }

  // Calls emit(position, cell) for each cell of the next row. Decoded cells go into `arena`.
  CsvRow Next(Arena& arena, absl::FunctionRef<void(size_t, Cell)> emit);
  CsvRow NextRaw(absl::FunctionRef<void(size_t, const RawCell&)> emit);

 private:
  // The length of the line end at `at`, or 0.
  size_t LineEndAt(const char* at) const;
  bool AtLineWithoutRow() const;
  RawCell ScanUnquoted();
  RawCell ScanQuoted(const char* quote, CsvRow& row);
  Cell Decode(const RawCell& raw, CellKind kind, Arena& arena) const;

  const CsvDialect dialect_;
  const std::span<const CellKind> kinds_;
  std::array<bool, 256> is_special_{};  // In an unquoted cell.
  const char* at_;
  const char* const end_;
};

}  // namespace quern::internal
