// Finds the paths that many of a JSON column's documents share, and makes columns of them.
#pragma once

#include "segment/column_buffer.h"

namespace quern::internal {

struct CodedPath {
  std::string path;  // As JsonPath spells it.
  Type type;         // VARCHAR for what `->>` gives, or a type of number that all of that fits.
  CodedColumn coded;
  std::unique_ptr<ColumnBuffer> buffer;  // Holds the dictionary's strings.
};

// A column of text for each shared path, and one of numbers too where all the texts are numbers.
std::vector<CodedPath> CodeSharedPaths(const CodedColumn& documents, size_t rows,
                                       const Context& context);

}  // namespace quern::internal
