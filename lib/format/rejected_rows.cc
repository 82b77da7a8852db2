#include <algorithm>

#include "base/error.h"
#include "column/vector_builder.h"
#include "format/files.h"

namespace quern::internal {

void RejectedRows::Add(RejectedRow row) {
  constexpr size_t kMaxBytes = size_t{256} << 20;
  const MutexLock lock(mutex_);
  bytes_ += sizeof(row) + row.file.size() + row.column.size() + row.reason.size() + row.text.size();
  if (bytes_ > kMaxBytes) {
    Fail(ErrorCode::kLimit, rows_.size() + 1, " rejected rows take more than ", kMaxBytes >> 20,
         " MB; fix their cause. The last is ", row.file, " line ", row.line, ": ", row.reason);
  }
  rows_.push_back(std::move(row));
}

size_t RejectedRows::size() const {
  const MutexLock lock(mutex_);
  return rows_.size();
}

Schema RejectedRows::TableSchema() {
  return {{"file", TypeId::kVarchar},
          {"line", TypeId::kBigInt},
          {"column_name", TypeId::kVarchar},
          {"reason", TypeId::kVarchar},
          {"text", TypeId::kVarchar}};
}

Batch RejectedRows::ToBatch() const {
  const MutexLock lock(mutex_);
  std::vector<const RejectedRow*> ordered;
  ordered.reserve(rows_.size());
  for (const RejectedRow& row : rows_) ordered.push_back(&row);
  std::ranges::stable_sort(ordered, {},
                           [](const RejectedRow* row) { return std::tie(row->file, row->line); });
  std::vector<VectorBuilder> columns;
  for (const Field& field : TableSchema()) columns.emplace_back(field.type);
  for (const RejectedRow* row : ordered) {
    columns[0].Add<std::string_view>(row->file);
    columns[1].Add(row->line);
    row->column.empty() ? columns[2].AddNull() : columns[2].Add<std::string_view>(row->column);
    columns[3].Add<std::string_view>(row->reason);
    columns[4].Add<std::string_view>(row->text);
  }
  Batch batch{.rows = ordered.size()};
  for (VectorBuilder& column : columns) batch.columns.push_back(column.Finish());
  return batch;
}

}  // namespace quern::internal
