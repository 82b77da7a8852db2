// Two ways to write a rollup's SELECT. Neither is sure to bind to the same rollup, which the caller
// checks.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

// The query as it was written, with values in place of its parameters. Where the table or its
// columns have been renamed since, aliases give them back the names that the query knows.
std::string WrittenRollupQuery(const RollupSource& source, const Table& table);

// The query as it is read back from the keys, states and outputs, for a rollup without a source.
std::string DerivedRollupQuery(const Rollup& rollup, const Table& table);

}  // namespace quern::internal
