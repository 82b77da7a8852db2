#include "session/host/result_data.h"

#include <utility>

#include "base/error.h"
#include "column/text.h"
#include "column/vector_builder.h"

namespace quern::internal {

ResultData::ResultData(Schema schema, std::span<Batch> batches, bool is_write_report)
    : schema_(std::move(schema)), is_write_report_(is_write_report) {
  for (const Batch& batch : batches) rows_ += batch.rows;
  columns_.reserve(schema_.size());
  for (size_t c = 0; c < schema_.size(); ++c) {
    VectorBuilder builder(schema_[c].type);
    builder.Reserve(rows_);
    for (Batch& batch : batches) builder.Append(std::exchange(batch.columns[c], {}));
    columns_.push_back(builder.Finish());
  }
}

const Vector& ResultData::column(size_t column) const {
  if (column >= columns_.size()) {
    Fail(ErrorCode::kInvalid, "there is no column ", column, " in a result of ", columns_.size(),
         " columns; they count from 0");
  }
  return columns_[column];
}

const Vector& ResultData::ColumnWithRow(size_t row, size_t column) const {
  if (row >= rows_) {
    Fail(ErrorCode::kInvalid, "there is no row ", row, " in a result of ", rows_,
         " rows; they count from 0");
  }
  return this->column(column);
}

std::string_view ResultData::Text(size_t row, size_t column) {
  const Vector& values = ColumnWithRow(row, column);
  texts_.resize(columns_.size());
  texts_[column].resize(rows_);
  std::string_view& text = texts_[column][row];
  if (text.data() == nullptr) {
    scratch_.clear();
    AppendText(values, row, scratch_);
    text = text_bytes_.Copy({scratch_.c_str(), scratch_.size() + 1}).substr(0, scratch_.size());
  }
  return text;
}

Result MakeResult(Schema schema, std::span<Batch> batches, bool is_write_report) {
  return Result(std::make_unique<ResultData>(std::move(schema), batches, is_write_report));
}

}  // namespace quern::internal
