// Results as Arrow streams.

#include <utility>

#include "base/error.h"
#include "format/arrow/export.h"
#include "session/host/result_data.h"

namespace quern {
namespace internal {
namespace {

Batch WholeBatch(const ResultData& data) {
  Batch batch{.rows = data.rows()};
  for (size_t c = 0; c < data.schema().size(); ++c) batch.columns.push_back(data.column(c));
  return batch;
}

ArrowArrayStream* CheckedPlace(ArrowArrayStream* out) {
  if (out == nullptr) Fail(ErrorCode::kInvalid, "the place for the Arrow stream is null");
  return out;
}

}  // namespace
}  // namespace internal

void Result::ToArrow(ArrowArrayStream* out) const {
  auto next = [rows = std::optional(internal::WholeBatch(*data_))]() mutable {
    return std::exchange(rows, std::nullopt);
  };
  internal::ExportArrowStream(data_->schema(), std::move(next), internal::CheckedPlace(out));
}

void ResultStream::ToArrow(ArrowArrayStream* out) && {
  const Result header = Header();
  auto next = [stream = std::make_shared<ResultStream>(std::move(*this))] {
    const std::optional<Result> rows = stream->Next();
    return rows ? std::optional(internal::WholeBatch(*rows->data_)) : std::nullopt;
  };
  internal::ExportArrowStream(header.data_->schema(), std::move(next), internal::CheckedPlace(out));
}

}  // namespace quern
