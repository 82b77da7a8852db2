// A change to one table as plain data: worked out on one snapshot, and applied to a later one.
#pragma once

#include "catalog/table.h"

namespace quern::internal {

struct LayoutEdit {
  // Rows to delete from one segment.
  struct Cut {
    LiveSegment from;
    std::shared_ptr<const RowSet> rows;  // Null for all that `from` has left.
  };

  uint64_t layout = 0;
  std::vector<Cut> cuts;
  std::vector<LiveSegment> added;
  bool in_place = false;         // For a compaction: `added` take the place of the first cut.
  int64_t bound = kStartOfTime;  // The layout's bound moves up to this.
  DirtyGroups dirtied;
  DirtyGroups refreshed;  // These are dirty no longer.
};

struct TableEdit {
  // Whether every row that it cuts is still where it was, and no segment that it adds is there yet.
  bool Fits(const Table& table) const;
  // It must fit. If it changes segments, automatic rollups that `layouts` leaves out are dropped.
  void ApplyTo(Table& table) const;

  // If set, the table takes all but its rows from here: columns, options, rollups and coverage.
  std::shared_ptr<const Table> definition;
  std::vector<LayoutEdit> layouts;  // Those of rollups that have been dropped are skipped.
  std::vector<int64_t> tail_cuts;   // Serials, in order.
  std::vector<Batch> tail_rows;
  TimeSpans added_times;  // These hold every event that it adds.
  // Time in which it leaves no event, unless others have written there since the table's count of
  // writes was `emptied_as_of`.
  TimeSpans emptied_times;
  uint64_t emptied_as_of = 0;
  uint64_t rollup_deletes = 0;  // To add to the table's.
  WriteSummary summary;
  uint64_t loaded_rows = 0;  // How many new rows it brings besides `tail_rows`.
};

// The edit that makes `changed` of `basis`. However many steps led from one to the other, it has
// only their net effect.
TableEdit EditBetween(const Table& basis, const std::shared_ptr<const Table>& changed);

// Drops the automatic rollups whose ids are not in `kept`.
void DropOtherAutomaticRollups(Table& table, std::span<const uint64_t> kept);

// Gives events whose columns are `from` those of `to`, a later definition of the same table.
Batch Conform(const Batch& events, std::span<const StoredColumn> from, const Table& to);

}  // namespace quern::internal
