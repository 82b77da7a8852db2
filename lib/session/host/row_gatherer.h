// Turns a host's rows and columns into batches of a schema.
#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "base/context.h"
#include "column/batch.h"
#include "column/vector_builder.h"
#include "quern/definition.hpp"
#include "quern/value.hpp"
#include "session/host/repeated_text.h"
#include "session/host/single_row_buffer.h"

namespace quern::internal {

// A call that is refused (with kInvalid or kData) adds no rows.
class RowGatherer {
 public:
  explicit RowGatherer(std::vector<ColumnDefinition> columns);

  void AddRow(std::span<const Value> row);
  void AddColumns(std::span<const ColumnView> columns);
  // The batches already have the columns' types.
  void AddBatches(std::span<const Batch> batches);

  size_t rows() const { return rows_; }
  // Whether there are enough rows to be worth passing to the transaction.
  bool IsFull() const;

  // Returns all rows in order, and leaves the gatherer empty.
  std::vector<Batch> Take();
  void Clear() noexcept;

  // If there are only a few rows, passes them to `copy`, and drops them if that returns true.
  bool OfferFewRows(absl::FunctionRef<bool(const Batch&)> copy);

 private:
  void CheckWidth(size_t width, std::string_view of_what) const;
  Vector Convert(size_t c, const ColumnView& values);
  bool TryAddSingleRow(std::span<const Value> row);
  void MoveSingleRowToPending();
  void FinishPendingRows();
  size_t PendingBytes() const;
  void DropPendingRows() noexcept;

  std::vector<ColumnDefinition> columns_;
  std::vector<RepeatedText> repeated_;
  std::vector<Batch> batches_;
  // Rows that were added one at a time, and follow `batches_`. The first `given_` of them have
  // already been handed on; they stay so that many commits of a row or two can share one
  // allocation.
  std::vector<VectorBuilder> pending_;
  size_t given_ = 0;
  Batch lent_;
  std::unique_ptr<SingleRowBuffer> single_row_;
  bool expects_single_row_ = false;  // The last offer was of one row, and was taken.
  bool has_single_row_ = false;      // If so, no other row is held.
  size_t rows_ = 0;
};

}  // namespace quern::internal
