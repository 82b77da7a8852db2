// What a Result holds.
#pragma once

#include <span>
#include <vector>

#include "column/batch.h"
#include "quern/result.hpp"

namespace quern::internal {

class ResultData {
 public:
  // Copies the batches, freeing each column as soon as it is copied. So a result keeps no cached
  // block alive, and may outlive its database.
  ResultData(Schema schema, std::span<Batch> batches, bool is_write_report = false);

  size_t rows() const { return rows_; }
  const Schema& schema() const { return schema_; }
  bool is_write_report() const { return is_write_report_; }

  // These throw kInvalid for a place that is out of range. Columns are flat.
  const Vector& column(size_t column) const;
  const Vector& ColumnWithRow(size_t row, size_t column) const;
  std::string_view Text(size_t row, size_t column);

 private:
  Schema schema_;
  std::vector<Vector> columns_;
  size_t rows_ = 0;
  bool is_write_report_;

  // Each value's text is made when it is first asked for.
  std::vector<std::vector<std::string_view>> texts_;
  Arena text_bytes_;
  std::string scratch_;
};

Result MakeResult(Schema schema, std::span<Batch> batches, bool is_write_report = false);

}  // namespace quern::internal
