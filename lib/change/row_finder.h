// Finds the rows of one layout, or of the tail, that are in some time and meet some conditions.
#pragma once

#include <map>

#include "catalog/table_edit.h"
#include "exec/scan.h"
#include "segment/segment_builder.h"

namespace quern::internal {

// With all of their table's columns, in the order in which they are stored.
struct FoundEvents {
  std::vector<Batch> sealed;
  std::vector<Batch> of_tail;
  std::vector<int64_t> tail_serials;
};

// The time of a rollup's row is the start of its bucket. The table and the context outlive this.
class RowFinder {
 public:
  RowFinder(const Table& table, uint64_t layout, const Context& context);

  // Adds rows to Cuts(), and returns how many. A segment that goes whole is not read.
  uint64_t Find(TimeSpans spans, std::vector<ExprPtr> conditions);
  LayoutEdit Cuts() const;

  // For the events layout: does what Find and FindInTail do in one scan, and keeps the events.
  // Nothing, and no cuts, if they are too many to hold.
  std::optional<FoundEvents> FindFew(TimeSpans spans, std::vector<ExprPtr> conditions);

  // The serials of the rows in the tail. The conditions are on the table's columns.
  std::vector<int64_t> FindInTail(TimeSpans spans, std::vector<ExprPtr> conditions) const;

  // Whether the layout or the tail has a row in `spans`. It reads no further than to the first.
  bool HasAny(const TimeSpans& spans) const;

 private:
  void Cut(size_t segment, Rows rows);
  SourcePtr ScanSegments(std::vector<LiveSegment> segments, TimeSpans spans,
                         std::vector<ExprPtr> conditions) const;
  SourcePtr ScanTail(TimeSpans spans, std::vector<ExprPtr> conditions) const;
  // Calls `visit` on one thread at a time.
  void VisitRows(Source& scan, absl::FunctionRef<void(size_t segment, Rows rows)> visit) const;
  bool GivesRow(Source& scan) const;

  const Table& table_;
  const uint64_t layout_id_;
  const Layout& layout_;
  const Context& context_;
  std::vector<bool> whole_;
  std::map<size_t, std::shared_ptr<RowSet>> rows_;
};

// RowFinder::HasAny, where a rollup's row counts if any of its bucket is in `spans`.
bool HasRowsIn(const Table& table, uint64_t layout, const TimeSpans& spans, const Context& context);
// Deletes the layout's rows in `spans`, whatever the other layouts hold there.
void CutRowsIn(Table& table, uint64_t layout, const TimeSpans& spans, const Context& context);

}  // namespace quern::internal
