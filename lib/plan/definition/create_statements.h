// The statements that make a table, a rollup or a view again, as it is defined now.
#pragma once

#include "catalog/snapshot.h"

namespace quern::internal {

std::string SqlOfTable(const Table& table);
std::string SqlOfView(const View& view);
std::string SqlOfMacro(const View& macro);
// Nothing if the policy has a subquery, and a name that it uses has changed since, or if it reads a
// column that the table was restored without.
std::optional<std::string> SqlOfPolicy(const Table& table, const Policy& policy);
// One that was made under integer_division and divides is given between SET and RESET. Throws
// kUnsupported for a rollup of format version 1 whose stored form no statement is found to give.
std::string SqlOfRollup(const Table& table, const Rollup& rollup);

}  // namespace quern::internal
