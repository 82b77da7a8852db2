// Results as pictures.
#pragma once

#include <string>

#include "quern/quern.hpp"

namespace quern::shell {

// Plots numbers against the first column: over time if that is a time, and otherwise as a bar for
// each row. Each later column of numbers is a series, and any other column splits the rows into
// series by its values. NULLs and infinities are left blank.
std::string Chart(const Result& result, size_t width);

}  // namespace quern::shell
