// Converts the cells of one column to its type, exactly or not at all.
#pragma once

#include <variant>

#include "base/zones.h"
#include "format/text/records.h"

namespace quern::internal {

class JsonParser;

// What a column's values cannot each say for themselves.
struct Spelling {
  std::optional<char> decimal_mark;
  DateOrder date_order = DateOrder::kUnknown;
};

// Thread-safe.
class ColumnReader {
 public:
  // A type that `is_inferred` takes only values that would have led to it: no 08123 as a number.
  ColumnReader(TargetColumn column, bool is_inferred, Spelling spelling,
               const ReadOptions& options);

  const TargetColumn& column() const { return column_; }

  // Adds to the errors of `records`, and may change the cells.
  Vector Read(Records& records, size_t index, JsonParser& json) const;

 private:
  // A value, or why there is none.
  using Outcome = std::variant<Datum, std::string>;

  Vector ReadText(std::span<const Cell> cells, Records& records, JsonParser& json) const;
  template <typename T, typename Quick>
  Vector ReadEach(std::span<const Cell> cells, Records& records, JsonParser& json,
                  Quick quick) const;
  void ReadSlowly(Cell cell, size_t row, Vector& out, Records& records, JsonParser& json) const;

  Outcome Parse(std::string_view text, Type type, JsonParser& json) const;
  Outcome ParseNumber(std::string_view text, Type type) const;
  Outcome ParseTime(std::string_view text, Type type) const;
  Outcome ParseList(std::string_view text, Type type, JsonParser& json) const;
  std::string Refusal(std::string_view text, Type type, std::string_view advice = {}) const;

  TargetColumn column_;
  bool is_inferred_;
  bool from_json_;
  Spelling spelling_;
  std::optional<int> epoch_digits_;
  std::optional<Zone> zone_;
};

// Such as 08123, or +4930123456.
bool LooksLikeCode(std::string_view number);
// Whether a DOUBLE would change a number that is written out in full.
bool IsTooPreciseForDouble(std::string_view plain_number);

// What a JSON value says as text: a string without its quotes, and any other value on one line.
Cell TextOfJson(std::string_view value, JsonParser& json, Arena& arena);

}  // namespace quern::internal
