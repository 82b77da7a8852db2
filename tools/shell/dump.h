// A database as the SQL that recreates it.
#pragma once

#include <string_view>

#include "quern/quern.hpp"

namespace quern::shell {

// Writes one table with its rollups or, if `table` is empty, everything, to standard output. What
// SQL cannot carry is named in a comment there, and in a warning on standard error.
void Dump(Connection& connection, std::string_view table);

}  // namespace quern::shell
