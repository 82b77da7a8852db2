// What to write in Quern for the functions of DuckDB, PostgreSQL, ClickHouse and Druid.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace quern::internal {

struct ForeignNames {
  std::string_view names;  // With spaces between them. Their letter case does not count.
  std::string_view sql;    // An expression, which a test runs.
};

std::span<const ForeignNames> AllForeignNames();

// The end of a message about an unknown function: how Quern spells it, or else the nearest of
// `known`, or else nothing.
std::string FunctionSuggestion(std::string_view name, std::span<const std::string> known = {});

}  // namespace quern::internal
