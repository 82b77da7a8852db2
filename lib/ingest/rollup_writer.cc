#include "ingest/rollup_writer.h"

#include <array>
#include <numeric>

#include "catalog/layouts.h"
#include "exec/project.h"
#include "exec/repeat.h"
#include "function/evaluate.h"
#include "function/state_column.h"

namespace quern::internal {

RollupExpressions::RollupExpressions(const Table& table, const Rollup& rollup) {
  const auto by_position = [&](const ExprPtr& expr) {
    return RenumberColumns(expr, [&](ColumnId id) {
      const bool is_element = id >= kFirstElementColumn;
      return static_cast<ColumnId>(is_element ? table.columns.size() + (id - kFirstElementColumn)
                                              : PositionOf(table, id));
    });
  };
  aggregation.exact_keys = true;
  if (const ExprPtr where = EventConditionOf(rollup)) event_condition = by_position(where);
  for (const Rollup::Element& element : rollup.unnest) lists.push_back(by_position(element.list));
  std::vector<ExprPtr> of_elements;
  for (const ExprPtr& condition : Conjuncts(rollup.where)) {
    if (ReadsElements(*condition)) of_elements.push_back(by_position(condition));
  }
  element_condition = MakeConjunction(std::move(of_elements));
  for (const Rollup::Key& key : rollup.keys) aggregation.keys.push_back(by_position(key.expr));
  for (const Rollup::StoredState& stored : rollup.states) {
    aggregation.states.push_back(RewriteState(stored.state, by_position));
  }
}

void RollupExpressions::ForEachInput(const Batch& events, const Context& context,
                                     absl::FunctionRef<void(const Batch&)> visit) const {
  const auto filtered = [&](const ExprPtr& condition, const Batch& rows) {
    return condition == nullptr ? rows : rows.Take(SelectRows(*condition, rows, context));
  };
  if (events.rows == 0) return;
  const Batch taken = filtered(event_condition, events);
  if (taken.rows == 0) return;
  if (lists.empty()) return visit(taken);
  const Batch values = Project(lists, taken, context);
  for (size_t row = 0; const std::optional<Batch> repeated = UnnestFrom(taken, values, row);) {
    context.CheckCancelled();
    if (const Batch rows = filtered(element_condition, *repeated); rows.rows > 0) visit(rows);
  }
}

RollupWriter::RollupWriter(SegmentTarget target, const Table& table, const Rollup& rollup,
                           Grouping grouping, const Context& context)
    : expressions_(table, rollup),
      grouping_(grouping),
      memory_(target.memory),
      context_(context),
      groups_(std::make_unique<Aggregation>(expressions_.aggregation, context)),
      output_({target.files, target.rows, target.memory / 2}, ShapeOf(table, rollup.id),
              PartitionCuts(table), context) {}

void RollupWriter::Consume(size_t lane, const Batch& events) {
  expressions_.ForEachInput(events, context_, [&](const Batch& rows) {
    grouping_ == Grouping::kNone ? WriteEach(lane, rows) : Group(lane, rows);
  });
}

void RollupWriter::Group(size_t lane, const Batch& rows) {
  {
    const ReaderLock lock(groups_mutex_);
    groups_->Consume(lane, rows);
    has_events_ = true;
    if (groups_->Bytes() <= memory_) return;
  }
  // Waiting here for the last groups to be written is what bounds the memory.
  const MutexLock output_lock(output_mutex_);
  std::unique_ptr<Aggregation> full;
  {
    const MutexLock lock(groups_mutex_);
    if (!has_events_ || groups_->Bytes() <= memory_) return;
    full =
        std::exchange(groups_, std::make_unique<Aggregation>(expressions_.aggregation, context_));
    has_events_ = false;
  }
  Write(*full);
}

void RollupWriter::Write(Aggregation& groups) { output_.Consume(*groups.Finish()); }

void RollupWriter::WriteEach(size_t lane, const Batch& events) {
  // Few at a time, since a state may be far larger than its event.
  std::array<uint32_t, 256> groups;
  std::iota(groups.begin(), groups.end(), 0);
  for (size_t first = 0; first < events.rows; first += groups.size()) {
    const Batch some = events.Slice(first, std::min(groups.size(), events.rows - first));
    Batch rows = {.rows = some.rows};
    for (const ExprPtr& key : expressions_.aggregation.keys) {
      rows.columns.push_back(Evaluate(*key, some, context_));
    }
    for (const State& state : expressions_.aggregation.states) {
      StateColumn column(state, context_);
      column.Resize(some.rows);
      column.Consume({groups.data(), some.rows}, some);
      rows.columns.push_back(column.Finish(0, some.rows));
    }
    output_.Consume(lane, rows);
  }
}

std::vector<LiveSegment> RollupWriter::Finish() {
  const MutexLock lock(groups_mutex_);
  if (has_events_) Write(*groups_);
  groups_ = nullptr;
  return output_.Finish();
}

}  // namespace quern::internal
