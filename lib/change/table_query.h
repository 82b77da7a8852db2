// The queries that the writer asks of a table. They go through the planner, so any layout that is
// exact may serve them, and they throw kNotAnswerable where none is.
#pragma once

#include "exec/scan.h"
#include "ingest/segment_writer.h"
#include "plan/layouts/time_spans.h"

namespace quern::internal {

// Columns are stored ids, and a null condition is true. The tail is included.

// These values for each event that meets `where`.
SourcePtr SelectEvents(std::shared_ptr<const Table> table, const ExprPtr& where,
                       std::span<const ExprPtr> values);
// These keys, then count(*).
SourcePtr CountEventsBy(std::shared_ptr<const Table> table, const ExprPtr& where,
                        std::span<const ExprPtr> keys);
uint64_t CountEvents(std::shared_ptr<const Table> table, const ExprPtr& where,
                     const Context& context);
// That an event is in `spans`, and meets the conditions.
ExprPtr AndWithin(const Table& table, const TimeSpans& spans, std::vector<ExprPtr> conditions);

// Every column of a layout's segments, in the order of ShapeOf.
ScanSpec ScanOfLayout(const Table& table, uint64_t layout, TimeSpan span);
// The same, for the rows that meet some conditions on the layout's columns.
ScanSpec ScanOfLayout(const Table& table, uint64_t layout, TimeSpans spans,
                      std::vector<ExprPtr> conditions);
// The keys and then the states in a rollup's segments, as they are stored: not merged, and without
// the tail.
SourcePtr ScanRollup(const Table& table, uint64_t rollup_id, TimeSpan span);

// An expression of stored column ids, as one of positions in a batch of the table's events.
ExprPtr ByPosition(const Table& table, const ExprPtr& expr);

// Durable segments of one of the table's layouts, with these rows.
std::vector<LiveSegment> WriteSegments(const Table& table, uint64_t layout, Source& rows,
                                       SegmentTarget target, const Context& context);
// Segments of `rollup`, which is one of the table's, for the sealed events in some whole buckets.
// They are made from the table's other layouts.
std::vector<LiveSegment> FillRollup(const Table& table, const Rollup& rollup,
                                    const TimeSpans& spans, SegmentTarget target,
                                    const Context& context);

}  // namespace quern::internal
