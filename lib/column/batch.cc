#include "column/batch.h"

namespace quern::internal {

Batch Batch::Take(Rows picked) const {
  Batch out{.rows = picked.size(), .piece = piece};
  out.columns.reserve(columns.size());
  for (const Vector& column : columns) out.columns.push_back(column.Take(picked));
  return out;
}

Batch Batch::Slice(size_t first, size_t count) const {
  Batch out{.rows = count, .piece = piece};
  out.columns.reserve(columns.size());
  for (const Vector& column : columns) out.columns.push_back(column.Slice(first, count));
  return out;
}

size_t Batch::Bytes() const {
  size_t bytes = 0;
  for (const Vector& column : columns) bytes += column.Bytes();
  return bytes;
}

}  // namespace quern::internal
