// Works out what a DELETE or an UPDATE does to each layout and to the tail.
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
  // The deleted events, if they are few and were all stored.
  std::optional<std::vector<Batch>> events;
  // Only for an UPDATE in place, whose edit adds the changed rows too: one for each column.
  std::vector<ExprPtr> new_values;
};

// A few stored events only make their groups dirty. Otherwise a rollup loses whole rows where its
// keys tell which events go, and each other bucket that is touched is made anew, from the events or
// a finer rollup. Throws kNotAnswerable if neither works.
Removal PlanRemoval(const std::shared_ptr<const Table>& table, const ExprPtr& where,
                    SegmentTarget target, const Context& context);

// An UPDATE as a removal, and the events to append after it.
struct PlannedUpdate {
  Removal removal;
  SourcePtr new_events;
};
// `values` has one for each column. Nothing if events that it needs are gone, but PlanUpdateInPlace
// may do without them.
std::optional<PlannedUpdate> PlanUpdate(const std::shared_ptr<const Table>& table,
                                        const ExprPtr& where, std::span<const ExprPtr> values,
                                        SegmentTarget target, const Context& context);

// An UPDATE that needs no events: each layout changes its own rows. A rollup computes new keys from
// its old ones, or else has the buckets made anew. The table has no dirty groups.
Removal PlanUpdateInPlace(const std::shared_ptr<const Table>& table, const ExprPtr& where,
                          std::span<const ExprPtr> values, SegmentTarget target,
                          const Context& context);

// After a removal, takes those of `candidates` that have no event left out of the table's event
// times.
void ForgetEmptiedTime(Table& table, TimeSpans candidates, const Context& context);

}  // namespace quern::internal
