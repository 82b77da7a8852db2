// What a statement returns.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "quern/type.hpp"
#include "quern/value.hpp"

struct ArrowArrayStream;  // In quern/arrow_abi.h, and in every Arrow library.

namespace quern {

namespace internal {
class ResultData;
class RunningQuery;
}  // namespace internal

// Rows, held column by column. It does not depend on any other handle, and every view that it gives
// out lives as long as it does. Use it from one thread at a time. Rows and columns count from 0;
// one that is out of range throws kInvalid.
class QUERN_EXPORT Result {
 public:
  explicit Result(std::unique_ptr<internal::ResultData> data);
  Result(Result&& other) noexcept;
  Result& operator=(Result&& other) noexcept;
  ~Result();

  size_t row_count() const;
  size_t column_count() const;
  const std::string& column_name(size_t column) const;
  Type column_type(size_t column) const;

  // Whether this is the one row, `rows` and `expired`, that INSERT, COPY and other writes give.
  bool is_write_report() const;

  bool IsNull(size_t row, size_t column) const;

  // One value. Throws kData if it is NULL, and kInvalid unless T suits the column:
  //
  //   bool, Date, Timestamp, Interval   That type.
  //   TimeOfDay                         TIME.
  //   int64_t, uint64_t                 Any integer type; kData if the value does not fit.
  //   double                            Any number, rounded if need be.
  //   std::string_view                  VARCHAR, JSON, or the bytes of a BLOB.
  template <typename T>
  T Get(size_t row, size_t column) const;

  // A value of any type as text, exactly, or "NULL". A zero byte follows the view.
  std::string_view Text(size_t row, size_t column) const;

  // The elements of a list that is not NULL, as a result with one column.
  Result Elements(size_t row, size_t column) const;

  // A whole column. The value in the place of a NULL means nothing. T is:
  //
  //   int64_t            BOOLEAN (0 or 1), TINYINT to BIGINT, DATE (days since 1970), TIMESTAMP
  //                      (microseconds since 1970), TIME (microseconds since midnight), DECIMAL of
  //                      up to 18 digits (times 10^scale).
  //   double             REAL, DOUBLE.
  //   std::string_view   VARCHAR, JSON, BLOB.
  template <typename T>
  std::span<const T> Column(size_t column) const;

  // A byte for each row, 1 where the value is NULL. It may be empty if none is.
  std::span<const uint8_t> Nulls(size_t column) const;

  // A line for each row, with tabs between the values: for logs and tests.
  std::string ToString() const;

  // Fills `out` with a stream of the rows, which the caller releases. It may outlive the result.
  void ToArrow(ArrowArrayStream* out) const;

 private:
  friend class ResultStream;

  std::unique_ptr<internal::ResultData> data_;
};

// A result in pieces, so that it need not fit in memory. It reads the snapshot in which it began,
// whatever its connection does later. Use it from one thread at a time.
class QUERN_EXPORT ResultStream {
 public:
  explicit ResultStream(std::unique_ptr<internal::RunningQuery> query);
  ResultStream(ResultStream&& other) noexcept;
  ResultStream& operator=(ResultStream&& other) noexcept;
  // Abandons what was not read.
  ~ResultStream();

  // The columns, with no rows.
  Result Header() const;

  // The next rows, at least one; nothing at the end. Once it has thrown, it throws every time.
  std::optional<Result> Next();

  // Becomes an Arrow stream of the rows that are left, which the caller releases.
  void ToArrow(ArrowArrayStream* out) &&;

 private:
  std::unique_ptr<internal::RunningQuery> query_;
};

}  // namespace quern
