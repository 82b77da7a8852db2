#include "plan/layouts/kept_events.h"

#include <algorithm>

#include "base/calendar.h"
#include "plan/binder.h"
#include "plan/layouts/bucket_steps.h"
#include "plan/layouts/conditions.h"
#include "plan/layouts/monotonicity.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/ends_of_groups.h"
#include "plan/optimize/projections.h"

namespace quern::internal {
namespace {

// Some rows of a plan, of which only the first few matter.
struct LimitedRows {
  Plan* plan;
  uint64_t needed;
  // The expression of time by which they are sorted, latest first. Null if any rows will do.
  ExprPtr order;
};

// Whether `plan` has at least `needed` rows.
bool HasRows(PlanPtr plan, uint64_t needed, const TableReader& reader) {
  Query query = {reader.columns()};
  const ColumnId count = query.columns.Add("count", TypeId::kBigInt);
  query.root = MakePlan(AggregateNode{.states = {{count, MakeState("count", {})}}},
                        MakePlan(LimitNode{needed}, std::move(plan)));
  query.outputs = {count};
  query.schema = {query.columns[count]};
  const std::vector<Batch> rows = reader.options().environment->Run(std::move(query));
  return static_cast<uint64_t>(rows.at(0).columns[0].At<int64_t>(0)) == needed;
}

// Those of `columns` that are expressions of `known` ones, in terms of what those stand for.
std::vector<Computed> ColumnsOfTime(std::span<const Computed> columns,
                                    std::span<const Computed> known) {
  std::vector<Computed> of_time;
  for (const auto& [id, expr] : columns) {
    if (ColumnSet(known).Covers(*expr)) of_time.push_back({id, Substitute(expr, known)});
  }
  return of_time;
}

std::vector<Computed> GroupColumnsOfTime(const AggregateNode& aggregate,
                                         std::span<const Computed> known) {
  std::vector<Computed> of_time = ColumnsOfTime(aggregate.keys, known);
  // A group's max(ts) is known as soon as its latest event is, but its other states are not.
  if (aggregate.states.size() != 1) return of_time;
  const auto& [id, state] = aggregate.states[0];
  if (state.name != "max" || state.filter != nullptr) return of_time;
  const std::vector<Computed> latest =
      ColumnsOfTime(std::vector<Computed>{{id, state.args[0]}}, known);
  if (!latest.empty() && latest[0].expr->is_column()) of_time.push_back(latest[0]);
  return of_time;
}

// Goes up from the table for as long as leaving out some of its events only leaves out rows.
std::optional<LimitedRows> FindLimitAbove(std::span<Plan* const> path, const ExprPtr& time,
                                          const PlanColumns& columns) {
  std::vector<Computed> of_time = {{time->column, time}};
  bool has_partial_groups = false;
  ExprPtr order;
  Plan* union_input = nullptr;  // If set, this input of a union must have enough rows by itself.
  for (size_t i = path.size() - 1; i-- > 0;) {
    Plan& plan = *path[i];
    Plan* below = path[i + 1];
    if (!IsDeterministicNode(plan)) return std::nullopt;
    if (const LimitNode* limit = plan.As<LimitNode>()) {
      uint64_t needed = 0;
      if (!limit->limit || __builtin_add_overflow(*limit->limit, limit->offset, &needed)) break;
      if (has_partial_groups && order == nullptr) break;
      Plan* rows = order != nullptr ? path[i + 2] : below;
      return LimitedRows{union_input != nullptr ? union_input : rows, needed, order};
    }
    if (order != nullptr) break;
    if (const SortNode* sort = plan.As<SortNode>()) {
      if (sort->keys.empty() || !ColumnSet(of_time).Covers(*sort->keys[0].expr)) break;
      order = Substitute(sort->keys[0].expr, of_time);
      const Trend latest_first = sort->keys[0].descending ? Trend::kRising : Trend::kFalling;
      if (TrendOf(order, time) != latest_first) break;
    } else if (const ProjectNode* project = plan.As<ProjectNode>()) {
      of_time = ColumnsOfTime(project->columns, of_time);
    } else if (const UnionNode* all = plan.As<UnionNode>()) {
      const auto input = std::ranges::find(plan.inputs, below, &PlanPtr::get) - plan.inputs.begin();
      of_time = ColumnsOfTime(UnionColumnsFrom(*all, input, columns), of_time);
      if (union_input == nullptr) union_input = below;
    } else if (union_input != nullptr) {
      break;
    } else if (const AggregateNode* aggregate = plan.As<AggregateNode>()) {
      if (aggregate->keys.empty() || has_partial_groups) break;
      has_partial_groups = !aggregate->states.empty();
      of_time = GroupColumnsOfTime(*aggregate, of_time);
    } else if (const JoinNode* join = plan.As<JoinNode>()) {
      const bool is_left = plan.inputs[0].get() == below;
      const bool tests_existence = !is_left && !GivesRightColumns(join->kind) &&
                                   join->conditions.empty() && join->mark_test == nullptr;
      if (tests_existence && !has_partial_groups) return LimitedRows{below, 1};
      const bool is_inner = join->kind == JoinKind::kInner;
      if (is_left ? KeepsUnmatchedRight(join->kind) : !is_inner && join->kind != JoinKind::kRight)
        break;
    } else if (plan.As<FilterNode>() == nullptr && plan.As<UnnestNode>() == nullptr) {
      break;
    }
  }
  return std::nullopt;
}

// The times that sort strictly before all of those that come before `from`.
std::optional<TimeSpans> TimesSortedFirst(const ExprPtr& order, const ExprPtr& time, int64_t from) {
  if (!IsValidTimestamp(from)) return std::nullopt;
  const ExprPtr last_lost = MakeCast(MakeConstant(Datum::Timestamp(from - 1)), time->type);
  const std::string_view later = TrendOf(order, time) == Trend::kRising ? ">" : "<";
  return SpansOf(MakeCall(later, {order, ReplacePart(order, time, last_lost)}), time->column);
}

bool CanProbe(const TableNode& node, const TableReader& reader) {
  return node.table->time && reader.options().environment != nullptr;
}

// Whether the state is that of a group's latest event, as in max(ts) or last(x ORDER BY ts).
bool TakesLatestEvent(const State& state, const ExprPtr& time) {
  if (state.name == "max") return TrendOf(state.args[0], time) == Trend::kRising;
  if (state.name != "arg_max" && state.name != "arg_min") return false;
  const ExprPtr& key = state.args[1];
  const bool is_order_key = key->Calls("$order_key");
  const bool descending = is_order_key && key->args[1]->constant == Datum::Boolean(true);
  return SameExpr(is_order_key ? key->args[0] : key, time) &&
         descending == (state.name == "arg_min");
}

// Narrows the node to the time after its gaps, if each group by `keys` has `needed` events there
// that `counted` counts.
bool NarrowIfEachGroupHas(TableNode& node, const AggregateNode* aggregate,
                          std::vector<Computed> keys, State counted, size_t needed,
                          const TableReader& reader) {
  const TimeSpans gaps = reader.GapsOf(node, aggregate);
  if (gaps.empty() || !IsValidTimestamp(gaps.back().to)) return false;
  const ExprPtr is_late =
      MakeSpansCondition(ReadTimeColumn(node, reader.columns()), {{.from = gaps.back().to}});
  TableNode narrowed = node;
  narrowed.conditions.push_back(is_late);
  AggregateNode groups = {std::move(keys)};
  if (!reader.CanRead(narrowed, aggregate) ||
      (!groups.keys.empty() && !reader.CanRead(node, &groups))) {
    return false;
  }
  const ColumnId count = reader.columns().Add("count", TypeId::kBigInt);
  counted.filter = MakeConjunction({is_late, counted.filter});
  groups.states.push_back({count, std::move(counted)});
  const ExprPtr has_too_few =
      MakeCall("<", {reader.columns().Reference(count),
                     MakeConstant(Datum::BigInt(static_cast<int64_t>(needed)))});
  PlanPtr unsettled =
      MakePlan(FilterNode{{has_too_few}}, MakePlan(std::move(groups), MakePlan(node)));
  if (HasRows(std::move(unsettled), 1, reader)) return false;
  node = std::move(narrowed);
  return true;
}

}  // namespace

bool NarrowToRowsThatSuffice(std::span<Plan* const> path, const AggregateNode* aggregate,
                             const TableReader& reader) {
  TableNode& node = *path.back()->As<TableNode>();
  if (!CanProbe(node, reader)) return false;
  TableNode narrowed = node;
  const ExprPtr time = ReadTimeColumn(narrowed, reader.columns());
  const std::optional<LimitedRows> rows = FindLimitAbove(path, time, reader.columns());
  const TimeSpans gaps = reader.GapsOf(node, aggregate);
  if (!rows || gaps.empty()) return false;
  const std::optional<TimeSpans> spans = rows->needed == 0 ? TimeSpans()
                                         : rows->order == nullptr
                                             ? OtherTimes(gaps)
                                             : TimesSortedFirst(rows->order, time, gaps.back().to);
  if (!spans) return false;
  std::ranges::copy(Conjuncts(MakeSpansCondition(time, *spans)),
                    std::back_inserter(narrowed.conditions));
  if (!reader.CanRead(narrowed, aggregate)) return false;

  std::swap(node, narrowed);
  if (rows->needed == 0 || HasRows(ClonePlan(*rows->plan), rows->needed, reader)) return true;
  std::swap(node, narrowed);
  return false;
}

bool NarrowToLatestOfGroups(TableNode& node, const AggregateNode& aggregate,
                            const TableReader& reader) {
  if (!CanProbe(node, reader)) return false;
  const State& state = aggregate.states[0].state;
  if (!TakesLatestEvent(state, ReadTimeColumn(node, reader.columns()))) return false;
  State counted = MakeState("count", {state.args[0]});
  counted.filter = state.filter;
  return NarrowIfEachGroupHas(node, &aggregate, aggregate.keys, std::move(counted), 1, reader);
}

bool NarrowToLatestOfPartitions(std::span<Plan* const> path, const TableReader& reader) {
  TableNode& node = *path.back()->As<TableNode>();
  std::span<const Computed> projected;
  path = path.first(path.size() - 1);
  if (!path.empty() && path.back()->As<ProjectNode>() != nullptr) {
    projected = path.back()->As<ProjectNode>()->columns;
    path = path.first(path.size() - 1);
  }
  if (path.size() < 2 || !CanProbe(node, reader)) return false;
  const WindowNode* window = path.back()->As<WindowNode>();
  const FilterNode* filter = path.end()[-2]->As<FilterNode>();
  const auto needed =
      window != nullptr && filter != nullptr ? GreatestRankPassing(*filter, *window) : std::nullopt;
  if (!needed) return false;

  // DISTINCT ON sorts by the keys of its partitions first, which changes nothing within them.
  const auto order = std::ranges::find_if(window->order_by, [&](const OrderKey& key) {
    return std::ranges::none_of(window->partition_by,
                                [&](auto& other) { return SameExpr(key.expr, other); });
  });
  TableNode narrowed = node;
  if (order == window->order_by.end() || !order->descending ||
      !SameExpr(Substitute(order->expr, projected), ReadTimeColumn(narrowed, reader.columns()))) {
    return false;
  }
  std::vector<Computed> keys;
  for (const ExprPtr& key : window->partition_by) {
    keys.push_back({reader.columns().Add("key", key->type), Substitute(key, projected)});
  }
  return NarrowIfEachGroupHas(node, nullptr, std::move(keys), MakeState("count", {}), *needed,
                              reader);
}

bool NarrowByConditionsOnTime(TableNode& node, const AggregateNode* aggregate,
                              const TableReader& reader) {
  if (!CanProbe(node, reader)) return false;
  const ColumnId time = node.table->time->id;
  std::vector<ExprPtr> on_time = reader.RequestFor(node, aggregate).scan.conditions;
  std::erase_if(on_time, [&](const ExprPtr& condition) {
    return ColumnsOf(*condition) != std::vector{time};
  });
  if (on_time.empty()) return false;
  const TimeSpans gaps = reader.GapsOf(node, aggregate);
  const TimeSpans ruled_out =
      TimesRuledOutBy(MakeConjunction(std::move(on_time)), TimeColumnOf(*node.table), gaps);
  if (!Subtract(gaps, ruled_out).empty()) return false;
  const ExprPtr is_served =
      MakeSpansCondition(ReadTimeColumn(node, reader.columns()), OtherTimes(gaps));
  std::ranges::copy(Conjuncts(is_served), std::back_inserter(node.conditions));
  return true;
}

}  // namespace quern::internal
