// Converts the cells of one column to its type, exactly or not at all.
#pragma once

#include <atomic>
#include <variant>

#include "base/zones.h"
#include "format/text/spelling.h"
#include "format/text/time_pattern.h"

namespace quern::internal {

// How a column's values are written, where a single value would leave it open. It comes from the
// options, or else from the first rows.
struct Spelling {
  std::optional<char> decimal_mark;
  bool points_may_part_thousands = false;  // So 1.234 is refused, as 1,234 is without a mark.
  DateOrder date_order = DateOrder::kUnknown;
  bool year_is_last = false;  // In dates with a year of two digits.
  std::optional<TimePattern> time_pattern;
  std::optional<int> stated_epoch_digits;
  std::optional<int> guessed_epoch_digits;
  bool may_be_compact_hours = false;  // All of the numbers also read as 2026013108.
  bool has_escaped_blobs = false;     // Some BLOB is not in PostgreSQL's hex format.
};

// Thread-safe.
class ColumnReader {
 public:
  // A type that `is_inferred` takes only values that would have led to it: no 08123 as a number.
  ColumnReader(TargetColumn column, bool is_inferred, Spelling spelling,
               const ReadOptions& options);

  const TargetColumn& column() const { return column_; }

  // Adds to the errors of `records`, and may change the cells.
  Vector Read(Records& records, size_t index) const;

 private:
  // A value, or why there is none.
  using Outcome = std::variant<Datum, std::string>;

  Vector ReadText(std::span<const Cell> cells, Records& records) const;
  Vector ReadByPattern(std::span<const Cell> cells, Records& records) const;
  // Tries `quick` on each cell, and Parse on those for which it gives nothing.
  template <typename T, typename Quick>
  Vector ReadEach(std::span<const Cell> cells, Records& records, Quick quick) const;
  void ReadSlowly(Cell cell, size_t row, Vector& out, Records& records) const;

  Outcome Parse(std::string_view text, Type type) const;
  Outcome ParseNumber(std::string_view text, Type type) const;
  Outcome ParseTime(std::string_view text, Type type) const;
  // Refuses a date that has a second reading.
  Outcome ToTimeIfSettled(std::string_view text, const SpelledTime& time, Type type) const;
  Outcome ParseEpochTime(std::string_view text, Type type) const;
  Outcome ToTime(std::string_view text, const SpelledTime& time, Type type) const;
  Outcome ParseBytes(std::string_view text, bool may_be_hex) const;
  Outcome ParseListLiteral(std::string_view text, Type type) const;
  Outcome ParseList(std::string_view text, Type type) const;
  std::string Refusal(std::string_view text, Type type, std::string_view advice = {}) const;

  TargetColumn column_;
  bool is_inferred_;
  bool from_json_;
  Spelling spelling_;
  // The unit of the column's epoch numbers, or -1 until the first is read. Null for an appender,
  // which has no option with which to state a unit, and so guesses for each value.
  std::shared_ptr<std::atomic<int>> epoch_digits_;
  std::optional<Zone> zone_;
};

// Whether digits are an identifier that a number would change, such as 08123 or +4930123456.
bool LooksLikeCode(std::string_view number);
// Whether a DOUBLE would change a number that is written out in full.
bool IsTooPreciseForDouble(std::string_view plain_number);

// What a JSON value says as text: a string without its quotes, and any other value on one line.
Cell TextOfJson(std::string_view value, Arena& arena);

}  // namespace quern::internal
