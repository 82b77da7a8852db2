// Syntax of other databases that Quern does not have.
#pragma once

#include <optional>

#include "sql/token.h"

namespace quern::internal::sql {

// If the parser is stuck at `token` because such syntax starts there, says what to write instead.
std::optional<std::string_view> AdviceForAbsentSyntax(const Token& token);

}  // namespace quern::internal::sql
