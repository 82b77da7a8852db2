// Results on standard output.
#pragma once

#include "quern/quern.hpp"

namespace quern::shell {

enum class Format { kTable, kCsv, kJson, kMarkdown };

// Every format but the table prints rows as they come.
void Print(ResultStream& rows, Format format);

bool IsNumber(Type type);

}  // namespace quern::shell
