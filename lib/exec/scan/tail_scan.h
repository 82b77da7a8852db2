// The part of a scan that reads the tail, which is plain batches.
#pragma once

#include "exec/scan.h"

namespace quern::internal {

// Thread-safe. `spec` outlives it.
class TailScan {
 public:
  explicit TailScan(const ScanSpec& spec);

  // The outputs for the matching rows of spec.tail[number]. There may be none.
  Batch Read(size_t number, const Context& context) const;

 private:
  // Of a stored column, in the batches that the conditions and outputs see.
  ColumnId PositionOf(ColumnId id);
  Vector RowIds(size_t number) const;

  const ScanSpec& spec_;
  std::vector<ColumnId> read_;
  std::vector<size_t> sources_;  // Where each of those is in the tail's batches.
  std::vector<ExprPtr> conditions_;
  std::vector<ExprPtr> outputs_;
  std::optional<ColumnId> time_;
  std::vector<int64_t> first_row_ids_;
};

}  // namespace quern::internal
