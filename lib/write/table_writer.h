// Turns a stream of events into segments of every layout of their table.
#pragma once

#include <deque>

#include "write/rollup_writer.h"
#include "write/table_edit.h"

namespace quern::internal {

// Each event goes into every layout whose bound it is not before.
class TableWriter {
 public:
  // What `context` points to outlives it.
  TableWriter(SegmentTarget target, std::shared_ptr<const Table> table, const Context& context);

  // A lane is below context.threads(), and on one thread at a time.
  void Consume(size_t lane, const Batch& events);

  using Task = std::function<void(size_t lane)>;
  // Cuts the consuming of `lot` into tasks that may run at once, but beside no other call. A rollup
  // takes many batches in a row, so its groups stay in one processor's cache and need no merging.
  std::vector<Task> Divide(std::vector<Batch> lot);

  // The edit only adds segments, which are durable.
  TableEdit Finish();

 private:
  Batch EventsFor(const Layout& layout, const Batch& events) const;

  const std::shared_ptr<const Table> table_;
  const Context context_;
  SegmentWriter events_;
  std::deque<RollupWriter> rollups_;
};

}  // namespace quern::internal
