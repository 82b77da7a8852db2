// The value of the option DATEFORMAT or TIMESTAMPFORMAT.
#pragma once

#include "format/text/records.h"
#include "function/expr.h"

namespace quern::internal {

// Thread-safe.
class TimePattern {
 public:
  // Throws kInvalid unless strptime takes the format. `option` is its name, for messages.
  TimePattern(std::string_view option, std::string_view format);

  // Timestamps, which are NULL for the cells that do not match.
  Vector Parse(std::span<const Cell> cells) const;

  // Whether the text states its offset or zone.
  bool has_zone() const { return has_zone_; }
  // Such as DATEFORMAT "%d/%m/%y".
  const std::string& label() const { return label_; }

 private:
  ExprPtr call_;
  bool has_zone_;
  std::string label_;
};

}  // namespace quern::internal
