// Where in a statement's text an error lies. The parser and the binder of expressions know that
// exactly. Other errors are placed by the name or value that they quote.
#pragma once

#include <optional>
#include <string_view>

#include "quern/error.hpp"
#include "sql/query.h"

namespace quern::internal::sql {

// Runs `bind` for the part of a syntax tree at `offset`. An error gets the innermost such offset.
template <typename Bind>
auto AtOffset(Offset offset, Bind bind) {
  try {
    return bind();
  } catch (Error& error) {
    if (offset != kNoOffset && !error.offset()) error.set_offset(offset);
    throw;
  }
}

// The offset of the token of `text` that spells what the message quotes, if it is clear which.
std::optional<size_t> FindSubject(const Error& error, std::string_view text);

}  // namespace quern::internal::sql
