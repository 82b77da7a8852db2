#include "plan/layouts/named_rollup.h"

#include <algorithm>

#include "catalog/coverage.h"
#include "catalog/layouts.h"
#include "plan/layouts/scans.h"
#include "plan/row_policy.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// As TakeSpans, for conditions on the rollup's keys. They test where a bucket starts, so the result
// has the whole of each bucket that passes: its dirty groups are read from all of its events.
TimeSpans TakeBuckets(std::vector<ExprPtr>& conditions, const Rollup& rollup) {
  TimeSpans spans = TakeSpans(conditions, rollup.time);
  if (!rollup.time) return spans;
  const TimeGrain& grain = rollup.time->grain;
  TimeSpans buckets;
  for (const TimeSpan starts : spans) {
    Extend(buckets, {grain.Ceil(starts.from), grain.Ceil(starts.to)});
  }
  return buckets;
}

}  // namespace

PlanPtr PlanNamedRollup(const TableNode& node, PlanColumns& columns, const PlanOptions& options) {
  const Table& table = *node.table;
  const Rollup& rollup = *node.rollup;
  LayoutPart stored = {.rollup = &rollup};
  LayoutScan of_tail = {.conditions = Conjuncts(rollup.where), .unnest = rollup.unnest};

  // Rows are merged by all keys, even those that the query does not read.
  std::vector<ColumnId> ids;
  std::vector<Computed> as_stored;
  std::vector<Computed> as_defined;
  for (const Rollup::Key& key : rollup.keys) {
    const auto read = std::ranges::find(node.columns, key.id, &TableNode::Column::stored);
    ids.push_back(read != node.columns.end()
                      ? read->id
                      : columns.Add(SqlOf(*key.expr, table), key.expr->type));
    stored.scan.keys.push_back(MakeColumn(key.id, key.expr->type));
    of_tail.keys.push_back(key.expr);
    as_stored.push_back({ids.back(), stored.scan.keys.back()});
    as_defined.push_back({ids.back(), key.expr});
  }
  ProjectNode wanted;
  for (const auto [id, column] : node.columns) {
    wanted.columns.push_back({id, columns.Reference(id)});
    const auto read = std::ranges::find(rollup.states, column, &Rollup::StoredState::id);
    if (read == rollup.states.end()) continue;
    ids.push_back(id);
    stored.scan.states.push_back(MergeOf(read->state, MakeColumn(column, read->state.type())));
    of_tail.states.push_back(read->state);
  }

  FilterNode on_states;
  const std::span key_ids = std::span(ids).first(rollup.keys.size());
  const auto is_key = [&](ColumnId id) { return std::ranges::count(key_ids, id) > 0; };
  for (const ExprPtr& condition : node.conditions) {
    if (condition->deterministic && std::ranges::all_of(ColumnsOf(*condition), is_key)) {
      stored.scan.conditions.push_back(Substitute(condition, as_stored));
      of_tail.conditions.push_back(Substitute(condition, as_defined));
    } else {
      on_states.conditions.push_back(condition);
    }
  }

  TimeSpans covered = CoveredTime(rollup.layout);
  if (node.policy != nullptr) {
    covered = Intersect(covered, PolicyOfRollup(*node.policy, table, rollup).value().spans);
  }
  stored.spans = TakeBuckets(stored.scan.conditions, rollup);
  const TimeSpan outdated = {.from = OutdatedFrom(table, rollup)};
  stored.spans = Intersect(stored.spans, covered);
  Clip(stored.spans, {.to = outdated.from});
  std::vector<LayoutPart> parts;
  AddRollupParts(std::move(stored), of_tail, parts);
  if (!outdated.empty()) parts.push_back({.spans = {outdated}, .scan = of_tail});
  if (table.tail.rows() > 0 && !covered.empty()) {
    parts.push_back({nullptr, false, true, covered, std::move(of_tail)});
  }
  PlanPtr plan = ScanPlanner(node, columns, options).Groups(std::move(parts), ids);
  if (!on_states.conditions.empty()) plan = MakePlan(std::move(on_states), std::move(plan));
  return MakePlan(std::move(wanted), std::move(plan));
}

}  // namespace quern::internal
