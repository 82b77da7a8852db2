// Writing JSON text. json_parser.h reads it.
#pragma once

#include <string>
#include <string_view>

#include "column/vector.h"
#include "function/scalars/json_parser.h"

namespace quern::internal {

// Appends `text` as a JSON string, in its quotes.
void AppendJsonString(std::string_view text, std::string& out);

// Appends any SQL value as JSON. What JSON has no type for, NaN included, becomes a string.
void AppendAsJson(const Vector& vector, size_t row, std::string& out);

}  // namespace quern::internal
