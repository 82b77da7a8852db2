#include "plan/layouts/request.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "catalog/coverage.h"

namespace quern::internal {
namespace {

std::string StoredColumnName(const Table& table, ColumnId id) {
  return id == kRowIdColumn ? "rowid" : table.columns[ColumnPosition(table, id)].name;
}

}  // namespace

AggregateRequest MakeRequest(const Table& table, LayoutScan scan, bool grouped) {
  TimeSpans spans =
      TakeSpans(scan.conditions, table.time ? std::optional(table.time->id) : std::nullopt);
  spans = Intersect(spans, HeldTime(table));
  for (State& state : scan.states) {
    if (CountsEvents(state, table)) state.args.clear();
  }
  return {table, std::move(spans), std::move(scan), grouped};
}

AggregateRequest RequestOf(const TableNode& node, const AggregateNode* aggregate) {
  std::unordered_map<ColumnId, ColumnId> stored_ids;
  stored_ids.reserve(node.columns.size());
  for (const TableNode::Column& column : node.columns) stored_ids[column.id] = column.stored;
  const auto as_stored = [&](const ExprPtr& expr) {
    return RenumberColumns(expr, [&](ColumnId id) { return stored_ids.at(id); });
  };

  const Table& table = *node.table;
  LayoutScan scan;
  for (const ExprPtr& condition : node.conditions) {
    for (const ExprPtr& part : Conjuncts(condition)) scan.conditions.push_back(as_stored(part));
  }
  if (aggregate != nullptr) {
    for (const Computed& key : aggregate->keys) scan.keys.push_back(as_stored(key.expr));
    scan.states.reserve(aggregate->states.size());
    for (const auto& each : aggregate->states) {
      scan.states.push_back(RewriteState(each.state, as_stored));
    }
  } else {
    for (const auto [id, stored] : node.columns) {
      scan.keys.push_back(
          MakeColumn(stored, stored == kRowIdColumn
                                 ? TypeId::kBigInt
                                 : table.columns[ColumnPosition(table, stored)].stored.type));
    }
  }
  return MakeRequest(table, std::move(scan), aggregate != nullptr);
}

TimeSpan TailTime(const Table& table) {
  return table.tail.SpanOf(ColumnPosition(table, table.time->id));
}

size_t ColumnPosition(const Table& table, ColumnId id) {
  // Columns are added at the end with new ids, so one stands at its id unless others were dropped.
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

bool CountsEvents(const State& state, const Table& table) {
  if (state.name != "count" || state.distinct || state.merges) return false;
  if (state.args.empty()) return true;
  const Expr& counted = *state.args[0];
  return counted.is_column() && counted.column != kRowIdColumn &&
         (table.columns[ColumnPosition(table, counted.column)].not_null ||
          (table.time && table.time->id == counted.column));
}

std::string SqlOf(const Expr& expr, const Table& table) {
  return ToSql(expr, [&](ColumnId id) { return StoredColumnName(table, id); });
}

std::string SqlOf(const State& state, const Table& table) {
  return ToSql(state, [&](ColumnId id) { return StoredColumnName(table, id); });
}

}  // namespace quern::internal
