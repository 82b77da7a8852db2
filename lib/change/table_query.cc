#include "change/table_query.h"

#include "catalog/layouts.h"
#include "plan/build.h"
#include "plan/choose_layouts.h"
#include "plan/layouts/request.h"

namespace quern::internal {
namespace {

// Starts as the events that meet a condition.
class EventQuery {
 public:
  EventQuery(std::shared_ptr<const Table> table, const ExprPtr& where) : table_(std::move(table)) {
    TableNode node{.table = table_};
    for (const TableColumn& column : table_->columns) {
      node.columns.push_back(
          {query_.columns.Add(column.name, column.stored.type), column.stored.id});
    }
    query_.root = MakePlan(std::move(node));
    if (where != nullptr) {
      query_.root =
          MakePlan(FilterNode{Conjuncts(ByPosition(*table_, where))}, std::move(query_.root));
    }
  }

  ColumnId AddOutput(Type type) {
    query_.schema.push_back({"", type});
    return query_.outputs.emplace_back(query_.columns.Add("", type));
  }

  std::vector<Computed> AddOutputs(std::span<const ExprPtr> values) {
    std::vector<Computed> computed;
    for (const ExprPtr& value : values)
      computed.push_back({AddOutput(value->type), ByPosition(*table_, value)});
    return computed;
  }

  template <typename Node>
  SourcePtr CompileWith(Node top) {
    query_.root = MakePlan(std::move(top), std::move(query_.root));
    return Compile(query_, {});
  }

 private:
  const std::shared_ptr<const Table> table_;
  Query query_;
};

// Cuts `span` at edges of the rollup's buckets, so that one aggregation has a bounded input.
TimeSpans PortionsOf(TimeSpan span, const Table& table, const Rollup& rollup, size_t most_rows) {
  TimeSpans portions;
  uint64_t rows = 0;
  for (const LiveSegment& live : *table.events.segments) {
    const TimeSpan time = live.segment->info().time;
    if (!rollup.time || time.from >= span.to) break;
    if (time.to <= span.from) continue;
    const int64_t edge = rollup.time->grain.Floor(time.from);
    if (rows >= most_rows && edge > span.from) {
      portions.push_back({std::exchange(span.from, edge), edge});
      rows = 0;
    }
    rows += LiveRows(live);
  }
  portions.push_back(span);
  return portions;
}

}  // namespace

SourcePtr SelectEvents(std::shared_ptr<const Table> table, const ExprPtr& where,
                       std::span<const ExprPtr> values) {
  EventQuery query(std::move(table), where);
  return query.CompileWith(ProjectNode{query.AddOutputs(values)});
}

SourcePtr CountEventsBy(std::shared_ptr<const Table> table, const ExprPtr& where,
                        std::span<const ExprPtr> keys) {
  EventQuery query(std::move(table), where);
  AggregateNode aggregate{.keys = query.AddOutputs(keys)};
  const State count = MakeState("count", {});
  aggregate.states.push_back({query.AddOutput(count.type()), count});
  return query.CompileWith(std::move(aggregate));
}

uint64_t CountEvents(std::shared_ptr<const Table> table, const ExprPtr& where,
                     const Context& context) {
  const Vector count = Collect(*CountEventsBy(std::move(table), where, {}), context)[0].columns[0];
  return count.IsNull(0) ? 0 : count.At<int64_t>(0);
}

ExprPtr AndWithin(const Table& table, const TimeSpans& spans, std::vector<ExprPtr> conditions) {
  if (table.time)
    conditions.insert(conditions.begin(), MakeSpansCondition(TimeColumnOf(table), spans));
  return MakeConjunction(std::move(conditions));
}

ScanSpec ScanOfLayout(const Table& table, uint64_t layout, TimeSpan span) {
  const SegmentShape shape = ShapeOf(table, layout);
  ScanSpec scan = {.segments = LayoutOf(table, layout).segments,
                   .columns = shape.columns,
                   .time_column = shape.time_column,
                   .spans = {span},
                   .use_indexes = false};
  for (const StoredColumn& column : shape.columns) {
    scan.outputs.push_back(MakeColumn(column.id, column.type));
  }
  return scan;
}

ScanSpec ScanOfLayout(const Table& table, uint64_t layout, TimeSpans spans,
                      std::vector<ExprPtr> conditions) {
  ScanSpec scan = ScanOfLayout(table, layout, TimeSpan{});
  scan.spans = std::move(spans);
  scan.conditions = std::move(conditions);
  scan.use_indexes = true;
  return scan;
}

ExprPtr ByPosition(const Table& table, const ExprPtr& expr) {
  return RenumberColumns(expr,
                         [&](ColumnId id) { return static_cast<ColumnId>(PositionOf(table, id)); });
}

SourcePtr ScanRollup(const Table& table, uint64_t rollup_id, TimeSpan span) {
  return span.empty() ? MakeBatchSource({}) : MakeScan(ScanOfLayout(table, rollup_id, span));
}

std::vector<LiveSegment> WriteSegments(const Table& table, uint64_t layout, Source& rows,
                                       SegmentTarget target, const Context& context) {
  SegmentWriter writer(target, ShapeOf(table, layout), PartitionCuts(table), context);
  writer.Consume(rows);
  return writer.Finish();
}

std::vector<LiveSegment> FillRollup(const Table& table, const Rollup& rollup,
                                    const TimeSpans& spans, SegmentTarget target,
                                    const Context& context) {
  SegmentWriter writer(target, ShapeOf(table, rollup.id), PartitionCuts(table), context);
  for (const TimeSpan span : spans) {
    for (const TimeSpan portion : PortionsOf(span, table, rollup, 2 * target.rows)) {
      Query query = FillQuery(table, rollup, portion);
      Drain(*Compile(query, {}), context, [&](size_t lane, const Batch& groups) {
        // Without keys there is a row even for no events.
        const Vector& count = groups.columns[rollup.keys.size()];
        if (!count.IsNull(0) && count.At<int64_t>(0) > 0) writer.Consume(lane, groups);
      });
    }
  }
  return writer.Finish();
}

}  // namespace quern::internal
