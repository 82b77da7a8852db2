// A buffer for one row, for a host that commits each event by itself.
#pragma once

#include <array>

#include "column/batch.h"
#include "quern/definition.hpp"
#include "quern/value.hpp"

namespace quern::internal {

// Each row overwrites the last, so adding one allocates nothing.
class SingleRowBuffer {
 public:
  // `columns` outlive it.
  explicit SingleRowBuffer(std::span<const ColumnDefinition> columns);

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
