// The times of a batch's rows.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

// In microseconds, whether the column is a TIMESTAMP or a DATE. It has rows, and no NULLs.
class RowTimes {
 public:
  explicit RowTimes(const Vector& column);
  // Of events of a table that has a time column.
  RowTimes(const Table& table, const Batch& events);

  int64_t operator[](size_t row) const { return values_[row] * unit_; }
  // The least span that holds them.
  TimeSpan span() const { return span_; }
  // A few spans that hold them, with the long gaps between them left out.
  TimeSpans Spans() const;

  // The rows of `batch`, whose times these are, that are in `spans`.
  Batch Within(const TimeSpans& spans, const Batch& batch) const;

 private:
  Vector flat_;
  const int64_t* values_;
  int64_t unit_;
  TimeSpan span_;
};

// Those of the table's events that are in `spans`. If none is left, the result may lack its
// columns.
Batch EventsWithin(const TimeSpans& spans, const Table& table, const Batch& events);

}  // namespace quern::internal
