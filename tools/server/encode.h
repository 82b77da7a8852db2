// Values on their way to a client, in PostgreSQL's text and binary formats.
#pragma once

#include <string>
#include <string_view>

#include "quern/result.hpp"
#include "types.h"

namespace quern::server {

// The value is not NULL.
void AppendText(const Result& rows, size_t row, size_t column, std::string& out);

// A length and the value, or the length -1 for NULL: a field of a DataRow or of a binary COPY.
void AppendField(const Result& rows, size_t row, size_t column, Format format, std::string& out);

// Adds text to that of an array, in quotes if it needs them.
void AppendArrayElement(std::string_view text, std::string& out);

}  // namespace quern::server
