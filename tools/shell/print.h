// Results on standard output.
#pragma once

#include <functional>
#include <optional>

#include "quern/quern.hpp"

namespace quern::shell {

enum class Format { kTable, kCsv, kJson, kMarkdown };

// Gives the next rows, and nothing at the end.
using Pieces = std::function<std::optional<Result>()>;

// Every format but the table prints rows as they come. At a terminal, a table shows only its first
// `max_rows` rows, and says how many there are.
void Print(const Result& header, const Pieces& rows, Format format, size_t max_rows);

bool IsNumber(Type type);

}  // namespace quern::shell
