// Turns a stream of events into segments of one rollup, in bounded memory.
#pragma once

#include "base/mutex.h"
#include "exec/aggregation.h"
#include "ingest/segment_writer.h"

namespace quern::internal {

// A rollup's definition, with columns as positions in a batch of its table's events, which the
// elements of its lists follow.
struct RollupExpressions {
  RollupExpressions(const Table& table, const Rollup& rollup);

  // Calls `visit` with the rows that the rollup groups: the events that it takes, each repeated for
  // the elements of its lists. No batch is empty.
  void ForEachInput(const Batch& events, const Context& context,
                    absl::FunctionRef<void(const Batch&)> visit) const;

  // Either condition may be null.
  ExprPtr event_condition;
  std::vector<ExprPtr> lists;
  ExprPtr element_condition;
  AggregationSpec aggregation;
};

// A rollup may have several rows with the same keys, up to one for each event.
enum class Grouping { kByKeys, kNone };

// `context` outlives it.
class RollupWriter {
 public:
  RollupWriter(SegmentTarget target, const Table& table, const Rollup& rollup, Grouping grouping,
               const Context& context);

  // A lane is below context.threads(), and on one thread at a time.
  void Consume(size_t lane, const Batch& events);
  std::vector<LiveSegment> Finish();

 private:
  void Group(size_t lane, const Batch& rows);
  void Write(Aggregation& groups);
  void WriteEach(size_t lane, const Batch& events);

  const RollupExpressions expressions_;
  const Grouping grouping_;
  const size_t memory_;
  const Context& context_;

  SharedMutex groups_mutex_;  // Shared to add to the groups, exclusive to replace them.
  std::unique_ptr<Aggregation> groups_ ABSL_GUARDED_BY(groups_mutex_);
  std::atomic<bool> has_events_ = false;

  Mutex output_mutex_;
  SegmentWriter output_;
};

}  // namespace quern::internal
