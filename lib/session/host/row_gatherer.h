// Turns a host's rows and columns into batches of a schema.
#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "base/context.h"
#include "column/batch.h"
#include "column/vector_builder.h"
#include "quern/definition.hpp"
#include "quern/value.hpp"
#include "session/host/lone_row.h"
#include "session/host/repeated_text.h"

namespace quern::internal {

// What it refuses (kInvalid, kData) adds nothing.
class RowGatherer {
 public:
  explicit RowGatherer(std::vector<ColumnDefinition> columns);

  void AddRow(std::span<const Value> row);
  void AddColumns(std::span<const ColumnView> columns);
  // Of the columns' own types.
  void AddBatches(std::span<const Batch> batches);

  size_t rows() const { return rows_; }
  // Whether it has enough to be worth handing on.
  bool IsFull() const;

  // All that was added, in order. It starts anew.
  std::vector<Batch> Take();
  void Clear() noexcept;

  // If it has just a few rows, shows them to `copy`, and forgets them if that returns true.
  bool OfferFewRows(absl::FunctionRef<bool(const Batch&)> copy);

 private:
  void CheckWidth(size_t width, std::string_view of_what) const;
  Vector Convert(size_t c, const ColumnView& values);
  bool TryAddLoneRow(std::span<const Value> row);
  void LoosenLoneRow();
  void FinishLooseRows();
  size_t LooseBytes() const;
  void DropLooseRows() noexcept;

  std::vector<ColumnDefinition> columns_;
  std::vector<RepeatedText> repeated_;
  std::vector<Batch> batches_;
  // The rows that come after `batches_`, behind some that are in batches already: many commits of
  // a row or two share one allocation.
  std::vector<VectorBuilder> loose_;
  size_t given_ = 0;
  Batch lent_;
  std::unique_ptr<LoneRow> lone_;
  bool expects_lone_row_ = false;  // The last offer was of one row, and was taken.
  bool has_lone_row_ = false;      // Then it is the only one.
  size_t rows_ = 0;
};

}  // namespace quern::internal
