// Syntax of other databases that Quern does not have.
#pragma once

#include <optional>

#include "sql/token.h"

namespace quern::internal::sql {

// What to write instead, if a statement that cannot go on at `token` was starting such syntax.
std::optional<std::string_view> AdviceForAbsentSyntax(const Token& token, const Token& next);

}  // namespace quern::internal::sql
