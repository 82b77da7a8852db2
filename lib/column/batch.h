// Some rows, column by column.
#pragma once

#include <string>
#include <vector>

#include "column/vector.h"

namespace quern::internal {

// The size that sources aim for: large enough to amortize a call, small enough for the processor's
// cache. A batch may be of any size.
inline constexpr size_t kBatchRows = 2048;

struct Batch {
  std::vector<Vector> columns;
  size_t rows = 0;
  // The piece of its source that it came from. One cursor gives all of a piece, in order, so a
  // stable sort of batches by this number restores the source's order.
  uint64_t piece = 0;

  Batch Take(Rows picked) const;
  Batch Slice(size_t first, size_t count) const;
  size_t Bytes() const;
};

struct Field {
  std::string name;
  Type type;
};

using Schema = std::vector<Field>;

}  // namespace quern::internal
