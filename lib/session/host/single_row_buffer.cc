#include "session/host/single_row_buffer.h"

#include "session/host/host_values.h"

namespace quern::internal {

SingleRowBuffer::SingleRowBuffer(std::span<const ColumnDefinition> columns) : columns_(columns) {
  for (const ColumnDefinition& column : columns) {
    batch_.columns.push_back(Vector::Flat(column.type, 1));
  }
}

bool SingleRowBuffer::TrySet(std::span<const Value> row) {
  std::span<char> room = strings_;
  for (size_t c = 0; c < row.size(); ++c) {
    Vector& cell = batch_.columns[c];
    if (std::holds_alternative<std::monostate>(row[c].variant())) {
      if (columns_[c].not_null) return false;
      cell.SetNull(0);
    } else if (!TrySetCell(row[c], cell, room)) {
      return false;
    } else if (cell.nulls() != nullptr) {
      cell.mutable_nulls()[0] = 0;
    }
  }
  return true;
}

}  // namespace quern::internal
