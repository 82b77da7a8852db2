#include "write/merge.h"

#include "catalog/layouts.h"
#include "exec/aggregation.h"
#include "exec/scan.h"

namespace quern::internal {
namespace {

AggregationSpec MergeOfGroups(const Rollup& rollup) {
  AggregationSpec spec;
  ColumnId position = 0;
  for (const Rollup::Key& key : rollup.keys) {
    spec.keys.push_back(MakeColumn(position++, key.expr->type));
  }
  for (const Rollup::StoredState& stored : rollup.states) {
    spec.states.push_back(MergeOf(stored.state, MakeColumn(position++, stored.state.type())));
  }
  return spec;
}

}  // namespace

TableEdit Merge(const Table& table, uint64_t layout, const SegmentGroup& group, TimeCuts cuts,
                SegmentTarget target, const Context& context) {
  // A cache of its own, so that rows which are read once push out nothing that queries use.
  MemoryBudget budget(target.memory / 8, context.memory);
  BlockCache cache(budget.limit(), budget);
  auto inputs = std::make_shared<std::vector<LiveSegment>>();
  LayoutEdit edit{.layout = layout, .in_place = true};
  for (const LiveSegment& live : group) {
    inputs->push_back(
        {std::make_shared<const Segment>(live.segment->info(), target.files.store(), cache),
         live.deleted});
    edit.cuts.push_back({.from = live});
  }

  const SegmentShape shape = ShapeOf(table, layout);
  ScanSpec scan{.segments = inputs,
                .columns = shape.columns,
                .time_column = shape.time_column,
                .spans = {{.from = LayoutOf(table, layout).complete_from}},
                .use_indexes = false};
  for (const StoredColumn& column : shape.columns) {
    scan.outputs.push_back(MakeColumn(column.id, column.type));
  }
  // Splitting comes before merging, so it need not hold all of the groups at once.
  const Rollup* rollup = cuts.index() == 0 ? FindRollup(table, layout) : nullptr;
  if (rollup != nullptr) scan.key_count = rollup->keys.size();
  SourcePtr rows = MakeScan(std::move(scan));
  if (rollup != nullptr) rows = MakeAggregate(std::move(rows), MergeOfGroups(*rollup));

  SegmentWriter writer(target, shape, std::move(cuts), context);
  writer.Consume(*rows);
  rows = nullptr;
  edit.added = writer.Finish();
  return {.layouts = {std::move(edit)}};
}

}  // namespace quern::internal
