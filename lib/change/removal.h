// Works out what a DELETE does to each layout and to the tail.
#pragma once

#include "catalog/table_edit.h"
#include "ingest/segment_writer.h"

namespace quern::internal {

struct Removal {
  bool empty() const { return rows == 0 && counted_all; }

  TableEdit edit;
  TimeSpans times;  // These hold the deleted events.
  uint64_t rows = 0;
  // False if events that only a rollup with a WHERE knew of may be missing from `rows`.
  bool counted_all = true;
};

// A rollup loses whole rows where its keys tell which events go. Elsewhere each bucket that is
// touched is made anew, from the events or a finer rollup. Throws kNotAnswerable if neither works.
Removal PlanRemoval(const std::shared_ptr<const Table>& table, const ExprPtr& where,
                    SegmentTarget target, const Context& context);

// After a removal, takes those of `candidates` that have no event left out of the table's event
// times.
void ForgetEmptiedTime(Table& table, TimeSpans candidates, const Context& context);

}  // namespace quern::internal
