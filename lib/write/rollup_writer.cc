#include "write/rollup_writer.h"

#include "catalog/layouts.h"
#include "function/evaluate.h"

namespace quern::internal {

RollupRecipe::RollupRecipe(const Table& table, const Rollup& rollup) {
  const auto by_position = [&](const ExprPtr& expr) {
    return RenumberColumns(
        expr, [&](ColumnId id) { return static_cast<ColumnId>(PositionOf(table, id)); });
  };
  if (rollup.where != nullptr) where = by_position(rollup.where);
  for (const Rollup::Key& key : rollup.keys) aggregation.keys.push_back(by_position(key.expr));
  for (const Rollup::StoredState& stored : rollup.states) {
    aggregation.states.push_back(RewriteState(stored.state, by_position));
  }
}

Batch RollupRecipe::Filter(const Batch& events, const Context& context) const {
  if (where == nullptr || events.rows == 0) return events;
  return events.Take(SelectRows(*where, events, context));
}

RollupWriter::RollupWriter(SegmentTarget target, const Table& table, const Rollup& rollup,
                           const Context& context)
    : recipe_(table, rollup),
      memory_(target.memory),
      context_(context),
      groups_(std::make_unique<Aggregation>(recipe_.aggregation, context)),
      output_({target.files, target.rows, target.memory / 2}, ShapeOf(table, rollup.id),
              PartitionCuts(table), context) {}

void RollupWriter::Consume(size_t lane, const Batch& events) {
  const Batch taken = recipe_.Filter(events, context_);
  if (taken.rows == 0) return;
  {
    const std::shared_lock lock(groups_mutex_);
    groups_->Consume(lane, taken);
    has_events_ = true;
    if (groups_->Bytes() <= memory_) return;
  }
  // Waiting here for the last groups to be written is what bounds the memory.
  const std::lock_guard output_lock(output_mutex_);
  std::unique_lock lock(groups_mutex_);
  if (!has_events_ || groups_->Bytes() <= memory_) return;
  const std::unique_ptr<Aggregation> full =
      std::exchange(groups_, std::make_unique<Aggregation>(recipe_.aggregation, context_));
  has_events_ = false;
  lock.unlock();
  Write(*full);
}

void RollupWriter::Write(Aggregation& groups) { output_.Consume(*groups.Finish()); }

std::vector<LiveSegment> RollupWriter::Finish() {
  if (has_events_) Write(*groups_);
  groups_ = nullptr;
  return output_.Finish();
}

}  // namespace quern::internal
