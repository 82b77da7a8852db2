#include "column/refused_row.h"

namespace quern::internal {

std::optional<RefusedRow> FindRefusedRow(size_t rows,
                                         absl::FunctionRef<void(size_t, size_t)> work) {
  const auto refusal = [&](size_t first, size_t count) -> std::optional<RefusedRow> {
    try {
      work(first, count);
      return std::nullopt;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kData) throw;
      return RefusedRow{first, error.what(), CauseOf(error)};
    }
  };
  if (rows == 0 || refusal(0, 0)) return std::nullopt;
  size_t first = 0;
  for (size_t end = rows; end - first > 1;) {
    const size_t middle = first + (end - first) / 2;
    (refusal(first, middle - first) ? end : first) = middle;
  }
  return refusal(first, 1);
}

void RefuseNullIn(std::string_view column) {
  Fail(kNotNullViolation, "column ", Quoted(column), " is NOT NULL, and was given NULL");
}

void RequireNoNulls(const Vector& values, std::string_view column) {
  for (size_t row = 0; values.nulls() != nullptr && row < values.size(); ++row) {
    if (values.IsNull(row)) RefuseNullIn(column);
  }
}

}  // namespace quern::internal
