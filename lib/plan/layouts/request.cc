#include "plan/layouts/request.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/coverage.h"
#include "catalog/key_lookup.h"
#include "plan/row_policy.h"

namespace quern::internal {
namespace {

std::string StoredColumnName(const Table& table, ColumnId id) {
  if (id == kRowIdColumn) return "rowid";
  return id >= kFirstElementColumn ? "unnest" : table.columns[ColumnPosition(table, id)].name;
}

Type StoredTypeOf(const TableNode& node, ColumnId id) {
  if (id == kRowIdColumn) return TypeId::kBigInt;
  if (id >= kFirstElementColumn) return node.unnest[id - kFirstElementColumn].list->type.element();
  return node.table->columns[ColumnPosition(*node.table, id)].stored.type;
}

}  // namespace

AggregateRequest MakeRequest(const Table& table, LayoutScan scan, bool grouped) {
  TimeSpans spans = TakeSpans(scan.conditions, table.time);
  spans = Intersect(spans, HeldTime(table));
  for (State& state : scan.states) {
    if (CountsEvents(state, table)) state.args.clear();
  }
  return {table, std::move(spans), std::move(scan), grouped};
}

AggregateRequest RequestOf(const TableNode& node, const AggregateNode* aggregate) {
  return RequestOf(node, ScanOf(node, aggregate), aggregate != nullptr);
}

LayoutScan ScanOf(const TableNode& node, const AggregateNode* aggregate) {
  const auto as_stored = [&](const ExprPtr& expr) { return InStoredIds(node, expr); };
  LayoutScan scan;
  for (const ExprPtr& condition : node.conditions) {
    for (const ExprPtr& part : Conjuncts(condition)) scan.conditions.push_back(as_stored(part));
  }
  for (const auto& [id, list] : node.unnest) scan.unnest.push_back({id, as_stored(list)});
  if (aggregate != nullptr) {
    for (const Computed& key : aggregate->keys) scan.keys.push_back(as_stored(key.expr));
    scan.states.reserve(aggregate->states.size());
    for (const auto& each : aggregate->states) {
      State& state = scan.states.emplace_back(RewriteState(each.state, as_stored));
      if (CountsEvents(state, *node.table)) state.args.clear();
    }
  } else {
    for (const auto [id, stored] : node.columns) {
      scan.keys.push_back(MakeColumn(stored, StoredTypeOf(node, stored)));
    }
  }
  return scan;
}

AggregateRequest RequestOf(const TableNode& node, LayoutScan scan, bool grouped) {
  const Table& table = *node.table;
  const std::vector<ExprPtr> of_policy =
      node.policy != nullptr ? TestsOf(node.policy->condition) : std::vector<ExprPtr>();
  scan.conditions.insert(scan.conditions.begin(), of_policy.begin(), of_policy.end());
  AggregateRequest request = MakeRequest(table, std::move(scan), grouped);
  // The key index has the keys of all tenants, so whether a query is refused would tell of those.
  const bool sees_all = of_policy.empty();
  if (const auto times = sees_all ? TimesOfKeys(table, request.scan.conditions) : std::nullopt) {
    request.spans = Intersect(request.spans, *times);
  }
  request.kept_only = node.kept_only;
  request.policy = node.policy.get();
  if (node.kept_only) request.spans = Intersect(request.spans, CoveredTime(table.events));
  return request;
}

ExprPtr ReadTimeColumn(TableNode& node, PlanColumns& columns) {
  const TableColumn& time = node.table->columns[ColumnPosition(*node.table, node.table->time->id)];
  const auto read = std::ranges::find(node.columns, time.stored.id, &TableNode::Column::stored);
  if (read != node.columns.end()) return columns.Reference(read->id);
  node.columns.push_back({columns.Add(time.name, time.stored.type), time.stored.id});
  return columns.Reference(node.columns.back().id);
}

ExprPtr InStoredIds(const TableNode& node, const ExprPtr& expr) {
  return RenumberColumns(expr, [&](ColumnId id) {
    // Columns are added to the node as their ids are handed out, so they are in order.
    const auto column = std::ranges::lower_bound(node.columns, id, {}, &TableNode::Column::id);
    QUERN_CHECK(column != node.columns.end() && column->id == id);
    return column->stored;
  });
}

TimeSpan TailTime(const Table& table) {
  return table.tail.SpanOf(ColumnPosition(table, table.time->id));
}

size_t ColumnPosition(const Table& table, ColumnId id) {
  // Columns are added at the end with new ids, so a column's position is at most its id.
  for (size_t position = std::min<size_t>(id + size_t{1}, table.columns.size()); position-- > 0;) {
    if (table.columns[position].stored.id == id) return position;
  }
  FailCheck("the table has the column", __func__);
}

ExprPtr TimeColumnOf(const Table& table) {
  const StoredColumn& column = table.columns[ColumnPosition(table, table.time->id)].stored;
  return MakeColumn(column.id, column.type);
}

ExprPtr TimeKeyOf(const Rollup& rollup) {
  const auto key = std::ranges::find(rollup.keys, rollup.time->id, &Rollup::Key::id);
  return MakeColumn(key->id, key->expr->type);
}

bool IsNeverNull(const Table& table, ColumnId column) {
  return column < kFirstElementColumn && (table.columns[ColumnPosition(table, column)].not_null ||
                                          (table.time && table.time->id == column));
}

bool CountsEvents(const State& state, const Table& table) {
  if (state.name != "count" || state.distinct || state.merges) return false;
  return state.args.empty() ||
         (state.args[0]->is_column() && IsNeverNull(table, state.args[0]->column));
}

std::string SqlOf(const Expr& expr, const Table& table) {
  return ToSql(expr, [&](ColumnId id) { return StoredColumnName(table, id); });
}

std::string SqlOf(const State& state, const Table& table) {
  return ToSql(state, [&](ColumnId id) { return StoredColumnName(table, id); });
}

}  // namespace quern::internal
