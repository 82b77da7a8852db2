#include "catalog/layouts.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "catalog/coverage.h"
#include "function/series.h"

namespace quern::internal {

std::vector<uint64_t> ColumnarLayoutIds(const Table& table) {
  std::vector<uint64_t> ids = {kEventsLayout};
  for (const Rollup& rollup : table.rollups) ids.push_back(rollup.id);
  return ids;
}

std::vector<uint64_t> LayoutIds(const Table& table) {
  std::vector<uint64_t> ids = ColumnarLayoutIds(table);
  if (table.key) ids.push_back(kKeysLayout);
  return ids;
}

const Rollup* FindRollup(const Table& table, uint64_t layout) {
  const auto found = std::ranges::find(table.rollups, layout, &Rollup::id);
  return found == table.rollups.end() ? nullptr : &*found;
}

const Layout* FindLayout(const Table& table, uint64_t layout) {
  if (layout == kEventsLayout) return &table.events;
  if (layout == kKeysLayout) return table.key ? &table.key->index : nullptr;
  const Rollup* rollup = FindRollup(table, layout);
  return rollup == nullptr ? nullptr : &rollup->layout;
}

Layout* FindLayout(Table& table, uint64_t layout) {
  return const_cast<Layout*>(FindLayout(std::as_const(table), layout));
}

const Layout& LayoutOf(const Table& table, uint64_t layout) {
  const Layout* found = FindLayout(table, layout);
  QUERN_CHECK(found != nullptr);
  return *found;
}

Layout& LayoutOf(Table& table, uint64_t layout) {
  return const_cast<Layout&>(LayoutOf(std::as_const(table), layout));
}

const std::optional<TimeColumn>& TimeOf(const Table& table, uint64_t layout) {
  const Rollup* rollup = FindRollup(table, layout);
  return rollup == nullptr ? table.time : rollup->time;
}

int64_t EarliestBound(const Table& table) {
  int64_t bound = table.events.complete_from;
  for (const Rollup& rollup : table.rollups) bound = std::min(bound, rollup.layout.complete_from);
  return bound;
}

std::vector<StoredColumn> StoredColumns(const Table& table) {
  std::vector<StoredColumn> columns;
  columns.reserve(table.columns.size());
  for (const TableColumn& column : table.columns) columns.push_back(column.stored);
  return columns;
}

size_t PositionOf(std::span<const StoredColumn> columns, ColumnId id) {
  return std::ranges::find(columns, id, &StoredColumn::id) - columns.begin();
}

size_t PositionOf(const Table& table, ColumnId id) {
  const auto id_of = [](const TableColumn& column) { return column.stored.id; };
  return std::ranges::find(table.columns, id, id_of) - table.columns.begin();
}

bool SameColumns(const Table& a, const Table& b) {
  return std::ranges::equal(a.columns, b.columns, [](const TableColumn& x, const TableColumn& y) {
    return x.stored.id == y.stored.id && x.stored.type == y.stored.type;
  });
}

Table WithElements(Table table, const Rollup& rollup) {
  for (const auto& [id, list] : rollup.unnest) {
    const Type type = list->type.element();
    table.columns.push_back({{id, type, Datum::Null(type)}, "unnest"});
  }
  return table;
}

bool ReadsElements(const Expr& expr) {
  const std::vector<ColumnId> columns = ColumnsOf(expr);
  return !columns.empty() && columns.back() >= kFirstElementColumn;
}

ExprPtr EventConditionOf(const Rollup& rollup) {
  std::vector<ExprPtr> conditions = Conjuncts(rollup.where);
  std::erase_if(conditions, [](const ExprPtr& condition) { return ReadsElements(*condition); });
  return MakeConjunction(std::move(conditions));
}

bool SameInput(const Rollup& a, const Rollup& b) {
  return SameExpr(a.where, b.where) &&
         std::ranges::equal(a.unnest, b.unnest, SameExpr, &Rollup::Element::list,
                            &Rollup::Element::list);
}

std::vector<ExprPtr> InputsOf(const Rollup& rollup) {
  std::vector<ExprPtr> inputs = {rollup.where};
  for (const Rollup::Element& element : rollup.unnest) inputs.push_back(element.list);
  for (const Rollup::Key& key : rollup.keys) inputs.push_back(key.expr);
  for (const Rollup::StoredState& stored : rollup.states) {
    inputs.insert(inputs.end(), stored.state.args.begin(), stored.state.args.end());
    inputs.push_back(stored.state.filter);
  }
  return inputs;
}

bool ReadsColumn(const Rollup& rollup, ColumnId column) {
  return std::ranges::any_of(InputsOf(rollup), [&](const ExprPtr& input) {
    return input != nullptr && std::ranges::binary_search(ColumnsOf(*input), column);
  });
}

bool HasSeries(const Rollup& rollup) {
  return std::ranges::any_of(rollup.states, [](const Rollup::StoredState& stored) {
    return stored.state.name == kSeriesState;
  });
}

int64_t EventsKeptFrom(const Table& table, const Rollup& rollup) {
  const int64_t from = std::max(CompleteFrom(table.events), CompleteFrom(rollup.layout));
  return rollup.time ? rollup.time->grain.Ceil(from) : from;
}

SegmentShape ShapeOf(const Table& table, uint64_t layout) {
  QUERN_CHECK(layout != kKeysLayout);
  SegmentShape shape{.sort_key = LayoutOf(table, layout).cluster_by};
  const Rollup* rollup = FindRollup(table, layout);
  if (rollup == nullptr) {
    shape.columns = StoredColumns(table);
  } else {
    const auto add = [&](ColumnId id, Type type) {
      shape.columns.push_back({id, type, Datum::Null(type)});
    };
    for (const Rollup::Key& key : rollup->keys) add(key.id, key.expr->type);
    for (const Rollup::StoredState& stored : rollup->states) add(stored.id, stored.state.type());
  }
  if (const std::optional<TimeColumn>& time = TimeOf(table, layout)) {
    shape.time_column = time->id;
    if (std::ranges::count(shape.sort_key, time->id) == 0) shape.sort_key.push_back(time->id);
  }
  return shape;
}

void AddSegments(Layout& layout, std::span<const LiveSegment> added,
                 std::optional<size_t> position) {
  if (added.empty()) return;
  auto segments = std::make_shared<std::vector<LiveSegment>>(*layout.segments);
  segments->insert(segments->begin() + static_cast<ptrdiff_t>(position.value_or(segments->size())),
                   added.begin(), added.end());
  std::ranges::stable_sort(*segments, {},
                           [](const LiveSegment& live) { return live.segment->info().time.from; });
  layout.segments = std::move(segments);
}

}  // namespace quern::internal
