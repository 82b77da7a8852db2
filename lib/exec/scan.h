// Reading a layout: prunes, filters on codes, and fetches only what is left.
#pragma once

#include "catalog/table.h"
#include "column/source.h"

namespace quern::internal {

class TopBound;

// A BIGINT column that every scan has: a segment's position in ScanSpec::segments times 2^32, plus
// the row's number in it. Rows of the tail are numbered as one more segment after the last.
inline constexpr ColumnId kRowIdColumn = 0xFFFF'FFFF;

// What a scan came to, for EXPLAIN ANALYZE.
struct ScanCounts {
  size_t segments = 0;  // That it was given,
  size_t rows = 0;      // and their rows.
  std::atomic<size_t> cached_segments = 0;
  std::atomic<size_t> read_segments = 0;  // That statistics and indexes did not rule out,
  std::atomic<size_t> read_rows = 0;      // and the rows of those that were tested or read.
};

// Only the first or last rows of each group are needed, and the rows that tie with those.
struct GroupEnds {
  std::vector<ColumnId> keys;  // Rows that are equal in these stored columns are in one group.
  ColumnId order;              // The stored column that orders a group's rows, ascending.
  size_t first = 0;
  size_t last = 0;
  std::vector<ColumnId> not_null;  // Rows that are NULL in one of these do not count.
};

struct ScanSpec {
  std::shared_ptr<const std::vector<LiveSegment>> segments;  // May be null.
  std::vector<Batch> tail;                                   // Has all of `columns`, in order.
  std::vector<StoredColumn> columns;

  // Only rows whose time is in one of the spans, which are in order and apart.
  std::optional<ColumnId> time_column;
  std::vector<TimeSpan> spans = {TimeSpan{}};

  // Of stored columns, by id. The conditions must all be true. If the first ones cannot fail, no
  // other sees a row that they rule out, but through TryEvaluate. Policies rely on that.
  std::vector<ExprPtr> conditions;
  std::vector<ExprPtr> outputs;
  // The outputs before this one are grouped by, so they are best given as codes.
  size_t key_count = 0;

  // Its reader, such as an aggregation, does not mind if a cursor's pieces go down.
  bool any_order = false;
  // If set, it may leave out rows that are out of the running, and its cursors' pieces may go down.
  std::shared_ptr<TopBound> top;
  // If set, it may leave out other rows.
  std::optional<GroupEnds> ends;
  bool use_indexes = true;
  ScanCounts* counts = nullptr;
};

SourcePtr MakeScan(ScanSpec spec);

}  // namespace quern::internal
