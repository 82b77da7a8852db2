// A change to a table's rows that was worked out on one snapshot, to be made on a later one.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

struct LayoutEdit {
  struct Cut {
    LiveSegment from;
    std::shared_ptr<const RowSet> rows;  // Null for all that it has left.
  };

  uint64_t layout = 0;
  std::vector<Cut> cuts;
  std::vector<LiveSegment> added;
  bool in_place = false;  // Whether `added` stand where the first cut was, rather than last.
};

struct TableEdit {
  // Returns false, changing nothing, if a row that it cuts has since been moved or deleted.
  bool ApplyTo(Table& table) const;

  std::vector<LayoutEdit> layouts;  // Those of rollups that have been dropped are skipped.
  std::vector<int64_t> tail_cuts;   // Serials, in the tail's order.
};

}  // namespace quern::internal
