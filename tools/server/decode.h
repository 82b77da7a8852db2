// Values on their way from a client. A binary value becomes text first, and the library converts
// text, so each type has one parser.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "types.h"

namespace quern::server {

// Text that ParameterOf, or COPY with FORMAT text, reads as the same value.
std::string BinaryToText(Oid oid, std::string_view bytes);

struct Parameter {
  Value value() const;

  Type type;  // To declare. It is NULL for text, which converts as a literal does.
  std::optional<std::string> bytes;
};

// Whether it is worth inferring the type of a parameter with this text: an array, a bytea or a zone
// in PostgreSQL's spelling, or a fraction, which must stay exact beside a DECIMAL. Other text
// converts as a literal does.
bool NeedsType(std::string_view text);

// Without `text`, the parameter is NULL.
Parameter ParameterOf(Oid oid, std::optional<std::string_view> text);

}  // namespace quern::server
