// A query's shape is its text without the values that it filters by. Plans are cached by shape.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "column/datum.h"

namespace quern::internal::sql {

struct Shape {
  std::string text;           // The query, with `?` for each value that WHERE compares with.
  std::vector<Datum> values;  // None if the query has parameters of its own.
  std::string_view written;   // The query as it was given, without what lies around it.
};

// Nothing unless `text` is one query of moderate length. If the shape parses, it means with its
// values just what `text` means. It does not throw.
std::optional<Shape> ShapeOf(std::string_view text);

// The offset in `text`, which has a shape, of what is at `offset` in the shape's text.
size_t OffsetBeforeShaping(std::string_view text, size_t offset);

}  // namespace quern::internal::sql
