// The one row of a host that commits every event by itself.
#pragma once

#include <array>

#include "column/batch.h"
#include "quern/definition.hpp"
#include "quern/value.hpp"

namespace quern::internal {

// Each row takes the place of the last, so nothing is allocated, measured or emptied.
class LoneRow {
 public:
  // `columns` outlive it.
  explicit LoneRow(std::span<const ColumnDefinition> columns);

  // Takes a value for each column. Returns false, and then holds no row, unless each may be stored
  // as it is and the strings are short.
  bool TrySet(std::span<const Value> row);

  const Batch& batch() const { return batch_; }

 private:
  const std::span<const ColumnDefinition> columns_;
  Batch batch_ = {.rows = 1};
  std::array<char, 4096> strings_;
};

}  // namespace quern::internal
