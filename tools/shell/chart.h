// Results as pictures.
#pragma once

#include <string>

#include "quern/quern.hpp"

namespace quern::shell {

// Plots the last column, a number, against the first: as a time series if that is a time, and
// otherwise as a bar for each row. NULLs and infinities are left blank.
std::string Chart(const Result& result, size_t width);

}  // namespace quern::shell
