#include "format/text/time_pattern.h"

#include "base/text.h"
#include "function/evaluate.h"

namespace quern::internal {

TimePattern::TimePattern(std::string_view option, std::string_view format)
    : call_(MakeCall("try_strptime",
                     {MakeColumn(0, TypeId::kVarchar), MakeConstant(Datum::Varchar(format))})),
      has_zone_(AsciiLower(format).find("%z") != std::string::npos),
      label_(Concat(option, " ", Quoted(format))) {}

Vector TimePattern::Parse(std::span<const Cell> cells) const {
  Vector texts = Vector::Flat(TypeId::kVarchar, cells.size());
  std::ranges::copy(cells, texts.mutable_values<Cell>());
  return Evaluate(*call_, {{texts}, cells.size()}, Context{});
}

}  // namespace quern::internal
