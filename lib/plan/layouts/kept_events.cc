#include "plan/layouts/kept_events.h"

#include <algorithm>

#include "base/calendar.h"
#include "plan/binder.h"
#include "plan/layouts/conditions.h"
#include "plan/layouts/monotonicity.h"
#include "plan/optimize/column_set.h"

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
std::optional<LimitedRows> FindLimitAbove(std::span<Plan* const> path, const ExprPtr& time) {
  std::vector<Computed> of_time = {{time->column, time}};
  bool has_partial_groups = false;
  ExprPtr order;
  for (size_t i = path.size() - 1; i-- > 0;) {
    Plan& plan = *path[i];
    Plan* below = path[i + 1];
    if (!IsDeterministicNode(plan)) return std::nullopt;
    if (const LimitNode* limit = plan.As<LimitNode>()) {
      uint64_t needed = 0;
      if (!limit->limit || __builtin_add_overflow(*limit->limit, limit->offset, &needed)) break;
      if (has_partial_groups && order == nullptr) break;
      return LimitedRows{order != nullptr ? path[i + 2] : below, needed, order};
    }
    if (order != nullptr) break;
    if (const SortNode* sort = plan.As<SortNode>()) {
      if (sort->keys.empty() || !ColumnSet(of_time).Covers(*sort->keys[0].expr)) break;
      order = Substitute(sort->keys[0].expr, of_time);
      const Trend latest_first = sort->keys[0].descending ? Trend::kRising : Trend::kFalling;
      if (TrendOf(order, time) != latest_first) break;
    } else if (const ProjectNode* project = plan.As<ProjectNode>()) {
      of_time = ColumnsOfTime(project->columns, of_time);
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

// Whether `key` sorts events by the node's time, as the second argument of arg_max or last does.
bool SortsByTime(const ExprPtr& key, const ExprPtr& time) {
  const bool is_order_key =
      key->Calls("$order_key") && key->args[1]->constant == Datum::Boolean(false);
  return SameExpr(is_order_key ? key->args[0] : key, time);
}

}  // namespace

bool NarrowToRowsThatSuffice(std::span<Plan* const> path, const AggregateNode* aggregate,
                             const TableReader& reader) {
  TableNode& node = *path.back()->As<TableNode>();
  if (!CanProbe(node, reader)) return false;
  TableNode narrowed = node;
  const ExprPtr time = ReadTimeColumn(narrowed, reader.columns());
  const std::optional<LimitedRows> rows = FindLimitAbove(path, time);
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
  TableNode narrowed = node;
  const ExprPtr time = ReadTimeColumn(narrowed, reader.columns());
  const State& state = aggregate.states[0].state;
  if ((state.name != "max" && state.name != "arg_max") || !SortsByTime(state.args.back(), time)) {
    return false;
  }
  const TimeSpans gaps = reader.GapsOf(node, &aggregate);
  if (gaps.empty() || !IsValidTimestamp(gaps.back().to)) return false;
  const ExprPtr is_late = MakeSpansCondition(time, {{.from = gaps.back().to}});
  const TableNode whole = narrowed;
  narrowed.conditions.push_back(is_late);
  if (!reader.CanRead(narrowed, &aggregate)) return false;

  // Looks for a group that has no late event.
  State late_events = MakeState("count", {state.args[0]});
  late_events.filter = MakeConjunction({is_late, state.filter});
  const AggregateNode groups = {aggregate.keys};
  if (!groups.keys.empty() && !reader.CanRead(whole, &groups)) return false;
  const ColumnId count = reader.columns().Add("count", TypeId::kBigInt);
  const ExprPtr has_none =
      MakeCall("=", {reader.columns().Reference(count), MakeConstant(Datum::BigInt(0))});
  PlanPtr unsettled =
      MakePlan(FilterNode{{has_none}},
               MakePlan(AggregateNode{aggregate.keys, {{count, late_events}}}, MakePlan(whole)));
  if (HasRows(std::move(unsettled), 1, reader)) return false;
  node = std::move(narrowed);
  return true;
}

}  // namespace quern::internal
