// Appending to a table with a key. These operations compare their rows with the stored keys each
// time that they run, so duplicates among concurrent appends are settled by the ordinary redo of a
// stale commit.
#pragma once

#include "change/operations.h"
#include "exec/spill.h"
#include "ingest/settlement.h"

namespace quern::internal {

struct KeyedWrite {
  SegmentTarget target;
  std::optional<OnConflict> on_conflict;  // Overrides the table's.
  // An operation adds what became of its rows, and corrects that when it runs again. This outlives
  // the operation.
  WriteCount* outcomes;
  // For the rows of a load that another run may need, and that are in none of its segments.
  std::shared_ptr<SpillFile> spill;
};

// For a few rows, which go into the tail. They have the columns of `basis`.
Operation KeyedTailOperation(const Table& basis, std::vector<Batch> rows, KeyedWrite write);
// For up to a chunk of rows (KeyChunkLimits), which go into segments.
Operation KeyedLoadOperation(const Table& basis, std::vector<Batch> rows, KeyedWrite write);

// Another process stages rows in a table that has been through this: it has no rows, and keeps
// every event that it takes, since whoever commits them may have to settle them again.
void MakeStagingTable(Table& table);
Operation KeyedStagedOperation(const Table& basis, const Table& staged, KeyedWrite write);

// Makes the commit stale if another adds or deletes an event with a key that was looked for.
void RelyOnKeys(const Settlement& settlement, Preconditions& needs);

}  // namespace quern::internal
