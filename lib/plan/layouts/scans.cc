#include "plan/layouts/scans.h"

#include <algorithm>

#include "base/error.h"
#include "catalog/dirty_groups.h"
#include "plan/layouts/choice.h"
#include "plan/row_policy.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

StoredColumn RollupColumn(const Rollup& rollup, ColumnId id) {
  const auto key = std::ranges::find(rollup.keys, id, &Rollup::Key::id);
  const Type type =
      key != rollup.keys.end()
          ? key->expr->type
          : std::ranges::find(rollup.states, id, &Rollup::StoredState::id)->state.type();
  return {id, type, Datum::Null(type)};
}

std::string RollupColumnName(const Table& table, const Rollup& rollup, ColumnId id) {
  for (const Rollup::Output& output : rollup.outputs) {
    if (output.expr->is_column() && output.expr->column == id) return output.name;
  }
  const auto key = std::ranges::find(rollup.keys, id, &Rollup::Key::id);
  if (key != rollup.keys.end()) return SqlOf(*key->expr, table);
  return SqlOf(std::ranges::find(rollup.states, id, &Rollup::StoredState::id)->state, table);
}

}  // namespace

void AddRollupParts(LayoutPart stored, const LayoutScan& of_events,
                    std::vector<LayoutPart>& parts) {
  const Rollup& rollup = *stored.rollup;
  if (rollup.layout.dirty.empty()) return parts.push_back(std::move(stored));
  parts.push_back(stored);
  parts.back().spans = Subtract(stored.spans, DirtyBuckets(rollup.layout));
  for (const DirtyRegion& region : DirtyRegions(rollup)) {
    const TimeSpans spans = Intersect(stored.spans, region.buckets);
    if (spans.empty()) continue;
    LayoutPart events = {.spans = spans, .scan = of_events};
    std::ranges::copy(Conjuncts(region.of_events), std::back_inserter(events.scan.conditions));
    parts.push_back(std::move(events));
    if (region.of_rows == nullptr) continue;
    LayoutPart clean = {.rollup = &rollup, .spans = spans, .scan = stored.scan};
    clean.scan.conditions.insert(clean.scan.conditions.begin(), MakeCall("not", {region.of_rows}));
    parts.push_back(std::move(clean));
  }
}

PlanPtr ScanPlanner::Rows(LayoutPart part, std::vector<ColumnId> ids) {
  if (!part.scan.unnest.empty()) {
    PlanPtr rows = UnnestedRows(part);
    ProjectNode project;
    for (size_t i = 0; i < ids.size(); ++i) project.columns.push_back({ids[i], part.scan.keys[i]});
    return MakePlan(std::move(project), std::move(rows));
  }
  ScanNode scan = {.ids = std::move(ids)};
  scan.spec.outputs = std::move(part.scan.keys);
  return Scan(std::move(part), std::move(scan));
}

PlanPtr ScanPlanner::Groups(std::vector<LayoutPart> parts, const std::vector<ColumnId>& ids) {
  if (parts.size() == 1) return GroupsOfOne(std::move(parts[0]), ids);

  const auto copy_ids = [&] {
    std::vector<ColumnId> copies;
    copies.reserve(ids.size());
    for (const ColumnId id : ids) {
      copies.push_back(columns_.Add(options_.explains ? columns_[id].name : "", columns_[id].type));
    }
    return copies;
  };
  UnionNode all = {.ids = copy_ids()};
  AggregateNode merge;
  const LayoutScan& shape = parts[0].scan;
  for (size_t i = 0; i < ids.size(); ++i) {
    ExprPtr partial = columns_.Reference(all.ids[i]);
    if (i < shape.keys.size()) {
      merge.keys.push_back({ids[i], std::move(partial)});
    } else {
      const State& state = shape.states[i - shape.keys.size()];
      merge.states.push_back({ids[i], MergeOf(state, std::move(partial))});
    }
  }
  std::vector<PlanPtr> inputs;
  for (LayoutPart& part : parts) {
    inputs.push_back(GroupsOfOne(std::move(part), all.from.emplace_back(copy_ids())));
  }
  return MakePlan(std::move(merge),
                  std::make_unique<Plan>(Plan{std::move(all), std::move(inputs)}));
}

PlanPtr ScanPlanner::GroupsOfOne(LayoutPart part, const std::vector<ColumnId>& ids) {
  AggregateNode aggregate;
  auto id = ids.begin();
  if (!part.scan.unnest.empty()) {
    PlanPtr rows = UnnestedRows(part);
    for (ExprPtr& key : part.scan.keys) aggregate.keys.push_back({*id++, std::move(key)});
    for (State& state : part.scan.states) aggregate.states.push_back({*id++, std::move(state)});
    return MakePlan(std::move(aggregate), std::move(rows));
  }
  ScanNode scan;
  std::vector<ExprPtr>& outputs = scan.spec.outputs;
  // Expressions go into the scan where possible, which computes them once for each dictionary code.
  const auto scanned = [&](const ExprPtr& expr) {
    if (expr->is_constant()) return expr;
    const auto same = std::ranges::find_if(outputs, [&](const ExprPtr& output) {
      return expr->deterministic && SameExpr(output, expr);
    });
    if (same != outputs.end()) return MakeColumn(scan.ids[same - outputs.begin()], expr->type);
    outputs.push_back(expr);
    scan.ids.push_back(columns_.Add(options_.explains ? Sql(*expr, part.rollup) : "", expr->type));
    return MakeColumn(scan.ids.back(), expr->type);
  };
  // What can fail is left to the aggregate, which computes it only for the rows that pass FILTER.
  const auto scanned_if_safe = [&](const ExprPtr& expr) {
    return Rewrite(expr,
                   [&](const ExprPtr& each) { return each->can_fail ? nullptr : scanned(each); });
  };

  for (const ExprPtr& key : part.scan.keys) aggregate.keys.push_back({*id++, scanned(key)});
  // The values of DISTINCT are grouped by, too.
  for (const State& state : part.scan.states) {
    if (state.distinct && state.filter == nullptr) std::ranges::for_each(state.args, scanned);
  }
  scan.spec.key_count = outputs.size();
  aggregate.states.reserve(part.scan.states.size());
  for (State& state : part.scan.states) {
    const ExprPtr filter = std::exchange(state.filter, nullptr);
    state = filter == nullptr ? RewriteState(std::move(state), scanned)
                              : RewriteState(std::move(state), scanned_if_safe);
    if (filter != nullptr) state.filter = scanned(filter);
    aggregate.states.push_back({*id++, std::move(state)});
  }
  return MakePlan(std::move(aggregate), Scan(std::move(part), std::move(scan)));
}

PlanPtr ScanPlanner::UnnestedRows(LayoutPart& part) {
  ScanNode scan;
  std::vector<Computed> read;  // By stored id.
  const auto in_plan = [&](const ExprPtr& expr) {
    return Rewrite(expr, [&](const ExprPtr& column) -> ExprPtr {
      if (!column->is_column()) return nullptr;
      const auto known = std::ranges::find(read, column->column, &Computed::id);
      if (known != read.end()) return known->expr;
      scan.spec.outputs.push_back(column);
      scan.ids.push_back(columns_.Add(Sql(*column, part.rollup), column->type));
      return read.emplace_back(Computed{column->column, columns_.Reference(scan.ids.back())}).expr;
    });
  };
  UnnestNode unnest;
  for (const auto& [id, list] : part.scan.unnest) {
    unnest.lists.push_back({columns_.Add("unnest", list->type.element()), in_plan(list)});
    read.push_back({id, columns_.Reference(unnest.lists.back().id)});
  }
  LayoutPart below = {part.rollup, part.with_segments, part.with_tail, part.spans};
  FilterNode on_elements;
  for (const ExprPtr& condition : part.scan.conditions) {
    ReadsElements(*condition) ? on_elements.conditions.push_back(in_plan(condition))
                              : below.scan.conditions.push_back(condition);
  }
  for (ExprPtr& key : part.scan.keys) key = in_plan(key);
  for (State& state : part.scan.states) state = RewriteState(std::move(state), in_plan);
  PlanPtr rows = MakePlan(std::move(unnest), Scan(std::move(below), std::move(scan)));
  if (on_elements.conditions.empty()) return rows;
  return MakePlan(std::move(on_elements), std::move(rows));
}

PlanPtr ScanPlanner::Scan(LayoutPart part, ScanNode scan) const {
  FillScan(std::move(part), scan);
  return MakePlan(std::move(scan));
}

void ScanPlanner::FillScan(LayoutPart part, ScanNode& scan) const {
  if (policy_ != nullptr) PutPolicyFirst(part);
  if (options_.explains) scan.explain = Describe(part);
  ScanSpec& spec = scan.spec;
  const Layout& layout = part.rollup != nullptr ? part.rollup->layout : table_.events;
  if (part.with_segments && !part.spans.empty()) {
    spec.segments = layout.segments;
    scan.rows = EstimateRows(layout, {part.spans.front().from, part.spans.back().to});
  }
  if (const auto& time = part.rollup != nullptr ? part.rollup->time : table_.time) {
    spec.time_column = time->id;
  }
  spec.conditions = std::move(part.scan.conditions);
  spec.use_indexes = options_.use_indexes;
  AddStoredColumns(part, spec);
  if (part.with_tail) scan.rows += static_cast<double>(table_.tail.rows());
  spec.spans = std::move(part.spans);
}

// This does not rely on what the choice of layouts has made of the policy.
void ScanPlanner::PutPolicyFirst(LayoutPart& part) const {
  ExprPtr condition = policy_->condition;
  if (part.rollup != nullptr) {
    std::optional<RollupPolicy> on_keys = PolicyOfRollup(*policy_, table_, *part.rollup);
    QUERN_CHECK(on_keys.has_value());
    condition = std::move(on_keys->condition);
    part.spans = Intersect(part.spans, on_keys->spans);
  }
  const std::vector<ExprPtr> tests = TestsOf(condition);
  std::vector<ExprPtr>& conditions = part.scan.conditions;
  std::erase_if(conditions, [&](const ExprPtr& each) {
    return std::ranges::any_of(tests, [&](const ExprPtr& test) { return SameExpr(each, test); });
  });
  conditions.insert(conditions.begin(), tests.begin(), tests.end());
}

void ScanPlanner::AddStoredColumns(const LayoutPart& part, ScanSpec& spec) const {
  std::vector<ColumnId> used;
  used.reserve(spec.conditions.size() + spec.outputs.size() + 1);
  const auto use = [&](ColumnId id) {
    if (id != kRowIdColumn) used.push_back(id);
  };
  if (spec.time_column) use(*spec.time_column);
  for (const ExprPtr& condition : spec.conditions) ForEachColumn(*condition, use);
  for (const ExprPtr& output : spec.outputs) ForEachColumn(*output, use);
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());

  spec.columns.reserve(used.size());
  for (const ColumnId id : used) {
    spec.columns.push_back(part.rollup != nullptr
                               ? RollupColumn(*part.rollup, id)
                               : table_.columns[ColumnPosition(table_, id)].stored);
  }
  if (!part.with_tail) return;
  std::vector<size_t> positions;
  positions.reserve(used.size());
  for (const ColumnId id : used) positions.push_back(ColumnPosition(table_, id));
  spec.tail = table_.tail.BatchesOf(positions);
}

std::string ScanPlanner::Describe(const LayoutPart& part) const {
  std::string text =
      part.rollup != nullptr
          ? Concat(part.rollup->replaced ? "earlier definition of rollup " : "rollup ",
                   part.rollup->name)
      : !part.with_segments
          ? Concat("tail of ", table_.name)
          : Concat(part.with_tail ? "events and tail" : "events", " of ", table_.name);
  if (table_.time || part.spans.empty()) text += Concat(", ", SpansText(part.spans));
  std::vector<std::string> conditions;
  for (const ExprPtr& condition : part.scan.conditions) {
    const std::string sql = Sql(*condition, part.rollup);
    conditions.push_back(condition->Calls("or") ? Concat("(", sql, ")") : sql);
  }
  return conditions.empty() ? text : Concat(text, ", where ", Join(conditions, " AND "));
}

std::string ScanPlanner::Sql(const Expr& expr, const Rollup* rollup) const {
  if (rollup == nullptr) return SqlOf(expr, table_);
  return ToSql(expr, [&](ColumnId id) { return RollupColumnName(table_, *rollup, id); });
}

}  // namespace quern::internal
