// A table's layouts, and how their segments are laid out.
#pragma once

#include "catalog/table.h"
#include "segment/segment_builder.h"

namespace quern::internal {

// A layout is known by its rollup's id, or by one of these.
inline constexpr uint64_t kEventsLayout = 0;
inline constexpr uint64_t kKeysLayout = ~uint64_t{0};

// The layouts that have a shape, and can be scanned: kEventsLayout, and then the rollups' ids.
std::vector<uint64_t> ColumnarLayoutIds(const Table& table);
// Those, and then kKeysLayout if the table has a key.
std::vector<uint64_t> LayoutIds(const Table& table);
// Null if there is none, as for kEventsLayout.
const Rollup* FindRollup(const Table& table, uint64_t layout);
// Null if there is none.
const Layout* FindLayout(const Table& table, uint64_t layout);
Layout* FindLayout(Table& table, uint64_t layout);
const Layout& LayoutOf(const Table& table, uint64_t layout);
Layout& LayoutOf(Table& table, uint64_t layout);

// The buckets on whose edges a layout's bound and holes lie: partitions, or a rollup's own.
const std::optional<TimeColumn>& TimeOf(const Table& table, uint64_t layout);

// Time before this is gone from every layout, and reads as empty.
int64_t EarliestBound(const Table& table);

std::vector<StoredColumn> StoredColumns(const Table& table);
// Of the column with this id; the number of columns if there is none.
size_t PositionOf(std::span<const StoredColumn> columns, ColumnId id);
size_t PositionOf(const Table& table, ColumnId id);
// The same ids and types, in the same order.
bool SameColumns(const Table& a, const Table& b);

// The table with one more column for each list that the rollup unnests: all that the rollup's
// expressions refer to. Its segments and its tail lack those columns.
Table WithElements(Table table, const Rollup& rollup);
bool ReadsElements(const Expr& expr);
// The part of the rollup's WHERE that is tested before any list is unnested. Null if there is none.
ExprPtr EventConditionOf(const Rollup& rollup);
// Whether the two group the same rows: they unnest the same lists, and have the same WHERE.
bool SameInput(const Rollup& a, const Rollup& b);
// Whether every event is in the rollup's count(*), once.
inline bool CountsEveryEvent(const Rollup& rollup) {
  return rollup.where == nullptr && rollup.unnest.empty();
}

// The expressions of a rollup that are of its table's columns and its elements. Some may be null.
std::vector<ExprPtr> InputsOf(const Rollup& rollup);
bool ReadsColumn(const Rollup& rollup, ColumnId column);
// Whether it stores the state of counter_increase and its kin.
bool HasSeries(const Rollup& rollup);

// The first of the rollup's buckets from which it and the events have no hole, or kEndOfTime.
int64_t EventsKeptFrom(const Table& table, const Rollup& rollup);
// The time from which the events are read in place of the rollup's rows, or kEndOfTime.
inline int64_t OutdatedFrom(const Table& table, const Rollup& rollup) {
  return rollup.outdated ? EventsKeptFrom(table, rollup) : kEndOfTime;
}

// A rollup's columns are its keys, then its states.
SegmentShape ShapeOf(const Table& table, uint64_t layout);

// Keeps the segments in order. With `position`, those of a table without time go there.
void AddSegments(Layout& layout, std::span<const LiveSegment> added,
                 std::optional<size_t> position = std::nullopt);

inline uint64_t LiveRows(const LiveSegment& live) {
  return live.segment->info().rows - (live.deleted == nullptr ? 0 : live.deleted->size());
}

// The same file, with the same rows deleted.
inline bool SameSegment(const LiveSegment& a, const LiveSegment& b) {
  return a.segment == b.segment && a.deleted == b.deleted;
}

}  // namespace quern::internal
