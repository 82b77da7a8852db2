#include "maintenance/compaction.h"

#include <algorithm>

#include "catalog/layouts.h"
#include "change/table_query.h"
#include "exec/aggregation.h"
#include "exec/project.h"
#include "function/series.h"
#include "ingest/row_times.h"
#include "maintenance/key_compaction.h"
#include "plan/layouts/time_spans.h"

namespace quern::internal {
namespace {

AggregationSpec MergeOfGroups(const Rollup& rollup) {
  AggregationSpec spec = {.exact_keys = true};
  ColumnId position = 0;
  for (const Rollup::Key& key : rollup.keys) {
    spec.keys.push_back(MakeColumn(position++, key.expr->type));
  }
  for (const Rollup::StoredState& stored : rollup.states) {
    spec.states.push_back(MergeOf(stored.state, MakeColumn(position++, stored.state.type())));
  }
  return spec;
}

// A rollup's columns, with the series of the rows in `span` folded.
std::vector<ExprPtr> WithFoldedSeries(const Rollup& rollup, const SegmentShape& shape,
                                      TimeSpan span) {
  std::vector<ExprPtr> columns;
  for (const StoredColumn& column : shape.columns) {
    columns.push_back(MakeColumn(static_cast<ColumnId>(columns.size()), column.type));
  }
  const ExprPtr is_due =
      MakeSpansCondition(columns[PositionOf(shape.columns, rollup.time->id)], {span});
  for (const auto& [id, state] : rollup.states) {
    if (state.name != kSeriesState) continue;
    ExprPtr& column = columns[PositionOf(shape.columns, id)];
    column = MakeCall("case", {is_due, MakeCall("$fold_series", {column}), column});
  }
  return columns;
}

// The times that more than one segment covers, in order and apart.
std::vector<TimeSpan> SharedTimes(const SegmentGroup& group) {
  std::vector<TimeSpan> spans;
  for (const LiveSegment& live : group) spans.push_back(live.segment->info().time);
  std::ranges::sort(spans, {}, &TimeSpan::from);
  std::vector<TimeSpan> shared;
  for (int64_t covered_to = kStartOfTime; const TimeSpan span : spans) {
    const int64_t from = shared.empty() ? span.from : std::max(span.from, shared.back().to);
    if (const int64_t to = std::min(span.to, covered_to); from < to) shared.push_back({from, to});
    covered_to = std::max(covered_to, span.to);
  }
  return shared;
}

// The rows whose time is in none of `spans`, and then the others.
std::array<Batch, 2> SplitByTime(const Batch& batch, size_t time_column,
                                 std::span<const TimeSpan> spans) {
  const RowTimes times(batch.columns[time_column]);
  const auto near =
      std::ranges::subrange(std::ranges::upper_bound(spans, times.span().from, {}, &TimeSpan::to),
                            std::ranges::lower_bound(spans, times.span().to, {}, &TimeSpan::from));
  std::array<std::vector<uint32_t>, 2> rows;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    const auto next = std::ranges::upper_bound(near, times[row], {}, &TimeSpan::to);
    rows[next != near.end() && next->from <= times[row]].push_back(row);
  }
  return {batch.Take(rows[0]), batch.Take(rows[1])};
}

}  // namespace

TableEdit CompactSegments(const Table& table, uint64_t layout, const SegmentGroup& group,
                          TimeCuts cuts, Regrouping regrouping, std::optional<TimeSpan> to_fold,
                          SegmentTarget target, const Context& context) {
  if (layout == kKeysLayout) return CompactKeySegments(table, group, target, context);
  // A cache of its own, so that rows which are read once push out nothing that queries use.
  MemoryBudget budget(target.memory / 8, context.memory);
  BlockCache cache(budget.limit(), budget);
  auto inputs = std::make_shared<std::vector<LiveSegment>>();
  LayoutEdit edit{.layout = layout, .in_place = true};
  for (const LiveSegment& live : group) {
    inputs->push_back(
        {std::make_shared<const Segment>(live.segment->info(), live.segment->store(), cache),
         live.deleted});
    edit.cuts.push_back({.from = live});
  }

  const SegmentShape shape = ShapeOf(table, layout);
  ScanSpec scan = ScanOfLayout(table, layout, {.from = LayoutOf(table, layout).complete_from});
  scan.segments = inputs;
  const Rollup* rollup = regrouping != Regrouping::kNone ? FindRollup(table, layout) : nullptr;
  if (rollup != nullptr) scan.key_count = rollup->keys.size();
  SourcePtr rows = MakeScan(std::move(scan));

  SegmentWriter writer(target, shape, std::move(cuts), context);
  if (rollup != nullptr && regrouping == Regrouping::kOverlaps && shape.time_column) {
    const std::vector<TimeSpan> shared = SharedTimes(group);
    const size_t time = PositionOf(shape.columns, *shape.time_column);
    Aggregation groups(MergeOfGroups(*rollup), context);
    Drain(*rows, context, [&](size_t lane, const Batch& batch) {
      if (batch.rows == 0) return;
      const auto [alone, overlapping] = SplitByTime(batch, time, shared);
      writer.Consume(lane, alone);
      groups.Consume(lane, overlapping);
    });
    rows = groups.Finish();
  } else if (rollup != nullptr) {
    rows = MakeAggregate(std::move(rows), MergeOfGroups(*rollup));
    if (to_fold) rows = MakeProject(std::move(rows), WithFoldedSeries(*rollup, shape, *to_fold));
  }
  writer.Consume(*rows);
  rows = nullptr;
  edit.added = writer.Finish();
  // Rows that could not be combined count as folded too, or they would be tried again and again.
  const bool were_folded = std::ranges::all_of(group, &LiveSegment::folded);
  for (LiveSegment& live : edit.added) {
    live.folded = were_folded || (to_fold && Includes({&*to_fold, 1}, live.segment->info().time));
  }
  return {.layouts = {std::move(edit)}};
}

}  // namespace quern::internal
