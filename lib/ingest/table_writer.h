// Turns a stream of events into segments of every layout of their table.
#pragma once

#include <deque>

#include "catalog/table_edit.h"
#include "ingest/rollup_writer.h"

namespace quern::internal {

// Each event goes into every layout that covers its time.
class TableWriter {
 public:
  // What `context` points to outlives it.
  TableWriter(SegmentTarget target, std::shared_ptr<const Table> table, Grouping grouping,
              const Context& context);

  // A lane is below context.threads(), and on one thread at a time.
  void Consume(size_t lane, const Batch& events);

  // The same for one layout: 0 is the events, and then come the rollups. Each has its own lanes.
  void Consume(size_t layout, size_t lane, const Batch& events);
  size_t layouts() const { return 1 + rollups_.size(); }
  // Each lane of a rollup has groups of its own, which have to be merged.
  size_t LanesWorthUsing(size_t layout) const;

  // The edit only adds segments, which are durable.
  TableEdit Finish();
  // Consumes the events on all threads, and finishes.
  TableEdit WriteAll(std::vector<Batch> events);

 private:
  const std::shared_ptr<const Table> table_;
  const Context context_;
  SegmentWriter events_;
  std::deque<RollupWriter> rollups_;
};

// A writer is given events in parts of at most this many, so that threads can share a large batch.
inline constexpr size_t kPartRows = 4 * kBatchRows;
std::vector<Batch> CutIntoParts(std::vector<Batch> events);

// Rows that were accepted one by one may still not combine: their sum overflows, or their sketches
// do not merge. `write` is then called again to keep them apart, which leaves the error to the
// queries that combine them.
TableEdit CombinedIfPossible(absl::FunctionRef<TableEdit(bool combines)> write);

// The edit that moves the table's tail into segments.
TableEdit SealedTail(const std::shared_ptr<const Table>& table, SegmentTarget target,
                     const Context& context);

}  // namespace quern::internal
