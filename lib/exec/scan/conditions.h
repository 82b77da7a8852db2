// A scan's conditions, sorted by how they can be tested.
#pragma once

#include "exec/scan.h"
#include "function/value_ranges.h"

namespace quern::internal {

struct ScanConditions {
  explicit ScanConditions(const ScanSpec& spec);

  // All that is asked of one column by comparing it with constants, and by the spans of time.
  struct Ranged {
    StoredColumn column;
    ValueRanges values;
    std::vector<ExprPtr> conditions;  // The same but for the spans, as they were written.
  };
  // Any other condition of one column.
  struct SingleColumn {
    StoredColumn column;
    ExprPtr condition;
    size_t rest_before;  // How many of `rest` were written before it.
  };

  std::span<const StoredColumn> columns;  // The scan's.
  std::vector<Ranged> ranged;
  std::vector<SingleColumn> single_column;
  std::vector<ExprPtr> rest;

 private:
  Ranged& Narrow(const StoredColumn& column, ValueRanges values);
};

}  // namespace quern::internal
