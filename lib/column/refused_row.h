// Saying in which row and column a refused value is.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "base/error.h"
#include "column/vector.h"

namespace quern::internal {

// Runs `work`, and puts `column "name": ` before the message of what it throws.
template <typename Work>
auto NamingColumnIn(std::string_view column, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    Fail(CauseOf(error), "column ", Quoted(column), ": ", error.what());
  }
}

struct RefusedRow {
  size_t row;
  std::string message;
  Cause cause;
};

// The first of `rows` rows for which work(first, count) throws kData, found by bisection. Nothing
// if no single row is to blame. `work` must change nothing.
std::optional<RefusedRow> FindRefusedRow(size_t rows, absl::FunctionRef<void(size_t, size_t)> work);

// Returns work(0, rows). If a row is refused, the message starts with its number, which counts from
// 1 and includes `rows_before`. Only a failure costs anything.
template <typename Work>
auto NamingRowIn(size_t rows, uint64_t rows_before, Work work) {
  try {
    return work(0, rows);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    const auto refused =
        FindRefusedRow(rows, [&](size_t first, size_t count) { work(first, count); });
    if (!refused) throw;
    Fail(refused->cause, "row ", rows_before + refused->row + 1, ", ", refused->message);
  }
}

// Throws kData for a NULL in a column that is NOT NULL.
[[noreturn]] void RefuseNullIn(std::string_view column);
void RequireNoNulls(const Vector& values, std::string_view column);

}  // namespace quern::internal
