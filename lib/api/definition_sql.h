// The statements that definitions stand for. Every name and value in them is quoted.
#pragma once

#include <string>
#include <string_view>

#include "quern/definition.hpp"

namespace quern::internal {

std::string CreateTableSql(const TableDefinition& table);

// `time_column` is the table's, or empty if it has none.
std::string CreateRollupSql(const RollupDefinition& rollup, std::string_view time_column);

}  // namespace quern::internal
