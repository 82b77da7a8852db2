#include "plan/build.h"

#include <algorithm>

#include "base/error.h"
#include "base/stack.h"
#include "exec/aggregation.h"
#include "exec/cached_aggregation.h"
#include "exec/join.h"
#include "exec/join/terms.h"
#include "exec/limit.h"
#include "exec/project.h"
#include "exec/repeat.h"
#include "exec/scan/top_bound.h"
#include "exec/stack_guard.h"
#include "exec/union.h"
#include "exec/window.h"
#include "function/prunable.h"
#include "plan/optimize.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/projections.h"
#include "plan/optimize/select_quantiles.h"

namespace quern::internal {
namespace {

// An operator, and which of the query's columns it gives.
struct Operator {
  static constexpr ColumnId kUnnamed = 0xFFFF'FFFF;

  size_t PositionOf(ColumnId id) const {
    const auto found = std::ranges::find(ids, id);
    QUERN_CHECK(found != ids.end());
    return found - ids.begin();
  }
  ExprPtr Placed(const ExprPtr& expr) const {
    if (expr == nullptr) return nullptr;
    return RenumberColumns(expr, [&](ColumnId id) { return PositionOf(id); });
  }
  State Placed(State state) const {
    return RewriteState(std::move(state), [&](const ExprPtr& expr) { return Placed(expr); });
  }
  std::vector<ExprPtr> Placed(std::vector<ExprPtr> exprs) const {
    for (ExprPtr& expr : exprs) expr = Placed(expr);
    return exprs;
  }
  std::vector<ExprPtr> Placed(std::span<const Computed> columns) const {
    std::vector<ExprPtr> exprs;
    exprs.reserve(columns.size());
    for (const Computed& column : columns) exprs.push_back(Placed(column.expr));
    return exprs;
  }

  template <typename Columns>
  void AddIdsOf(const Columns& columns) {
    for (const auto& column : columns) ids.push_back(column.id);
  }

  void Pick(std::vector<ColumnId> wanted) {
    if (wanted == ids) return;
    std::vector<size_t> positions;
    positions.reserve(wanted.size());
    for (const ColumnId id : wanted) positions.push_back(PositionOf(id));
    source = PickColumns(std::move(source), std::move(positions));
    ids = std::move(wanted);
  }

  SourcePtr source;
  std::vector<ColumnId> ids;
};

// Key filters on their way down from their joins to a scan.
using KeyFilters = std::vector<JoinSpec::Filter>;

// The filters on `columns`, in terms of what those are computed from.
KeyFilters FiltersBelow(const KeyFilters& filters, std::span<const Computed> columns) {
  KeyFilters below;
  for (const auto& [key, values] : filters) {
    if (ColumnSet(columns).Covers(*key) && CanSubstitute(*key, columns)) {
      below.push_back({Substitute(key, columns), values});
    }
  }
  return below;
}

// If `plan` is a scan, perhaps under projections, and the key is a stored column, gives it a bound.
std::shared_ptr<TopBound> BoundScan(Plan& plan, OrderKey key) {
  CheckStack();
  if (!key.expr->is_column()) return nullptr;
  if (const auto* project = plan.As<ProjectNode>()) {
    const auto found = std::ranges::find(project->columns, key.expr->column, &Computed::id);
    if (found == project->columns.end()) return nullptr;
    key.expr = found->expr;
    return BoundScan(*plan.inputs[0], std::move(key));
  }
  auto* scan = plan.As<ScanNode>();
  if (scan == nullptr) return nullptr;
  const Expr& stored =
      *scan->spec.outputs.at(std::ranges::find(scan->ids, key.expr->column) - scan->ids.begin());
  if (!stored.is_column()) return nullptr;
  scan->spec.top = std::make_shared<TopBound>(stored.column, key.descending, key.nulls_first);
  return scan->spec.top;
}

class OperatorBuilder {
 public:
  OperatorBuilder(const PlanColumns& columns, ResultCache* result_cache, WatchOperator watch)
      : columns_(columns), result_cache_(result_cache), watch_(watch) {}

  Operator BuildAndPick(Plan& plan, const std::vector<ColumnId>& ids, const KeyFilters& filters) {
    for (const ColumnId id : ids) ++UsesOf(id);
    Operator built = Build(plan, filters);
    for (const ColumnId id : ids) --UsesOf(id);
    built.Pick(ids);
    return built;
  }

 private:
  // How often the nodes above the one being built use a column. Those that none uses are dropped.
  int& UsesOf(ColumnId id) {
    if (id >= uses_.size()) uses_.resize(2 * size_t{id} + 64);
    return uses_[id];
  }
  bool IsUsed(ColumnId id) const { return id < uses_.size() && uses_[id] > 0; }
  void CountUses(Plan& plan, int change) {
    ForEachExpr(plan, [&](const ExprPtr& expr) {
      ForEachColumn(*expr, [&](ColumnId id) { UsesOf(id) += change; });
    });
  }

  Operator Build(Plan& plan, const KeyFilters& filters) {
    CheckStack();
    const bool any_order = std::exchange(any_order_, InputsMayBeInAnyOrder(plan));
    ++depth_;
    Operator built = std::visit([&](auto& node) { return Make(node, plan, filters); }, plan.node);
    // A leaf stays bare, so that the operator above can still prune it.
    if (depth_-- % kOperatorsPerStackGuard == 0 && !plan.inputs.empty()) {
      built.source = GuardStack(std::move(built.source));
    }
    any_order_ = any_order;
    built.source = watch_(plan, std::move(built.source));
    return built;
  }

  bool InputsMayBeInAnyOrder(Plan& plan) const {
    if (plan.As<AggregateNode>() != nullptr) return true;
    return any_order_ && plan.As<SortNode>() == nullptr && plan.As<LimitNode>() == nullptr &&
           plan.As<WindowNode>() == nullptr;
  }

  Operator Input(Plan& plan, const KeyFilters& filters, size_t input = 0) {
    CountUses(plan, +1);
    Operator built = Build(*plan.inputs[input], filters);
    CountUses(plan, -1);
    return built;
  }

  // For an operator that holds or copies all the columns that it is given.
  Operator NarrowInput(Plan& plan, const KeyFilters& filters, size_t input = 0) {
    CountUses(plan, +1);
    Operator built = Build(*plan.inputs[input], filters);
    std::vector<ColumnId> used = built.ids;
    std::erase_if(used, [&](ColumnId id) { return !IsUsed(id); });
    CountUses(plan, -1);
    built.Pick(std::move(used));
    return built;
  }

  // Makes each key a column of `input`.
  std::vector<SortKey> PlaceKeys(Operator& input, std::span<const OrderKey> keys) const {
    std::vector<SortKey> placed;
    std::vector<ExprPtr> outputs;
    for (const auto& [expr, descending, nulls_first] : keys) {
      const size_t position =
          expr->is_column() ? input.PositionOf(expr->column) : input.ids.size() + outputs.size();
      if (!expr->is_column()) outputs.push_back(input.Placed(expr));
      placed.push_back({position, descending, nulls_first});
    }
    if (outputs.empty()) return placed;
    std::vector<ExprPtr> all;
    for (const ColumnId id : input.ids) all.push_back(MakeColumn(all.size(), columns_[id].type));
    all.insert(all.end(), outputs.begin(), outputs.end());
    input.ids.resize(all.size(), Operator::kUnnamed);
    input.source = MakeProject(std::move(input.source), std::move(all));
    return placed;
  }

  static Operator Make(TableNode& /*node*/, Plan& /*plan*/, const KeyFilters& /*filters*/) {
    FailCheck("layouts are chosen", __func__);
  }

  Operator Make(ScanNode& node, Plan& /*plan*/, const KeyFilters& filters) const {
    std::vector<Computed> scanned;
    for (size_t i = 0; i < node.ids.size(); ++i) {
      scanned.push_back({node.ids[i], std::move(node.spec.outputs[i])});
    }
    Operator built;
    node.spec.outputs.clear();
    for (size_t i = 0; i < scanned.size(); ++i) {
      if (i >= node.spec.key_count && !IsUsed(scanned[i].id)) continue;
      built.ids.push_back(scanned[i].id);
      node.spec.outputs.push_back(scanned[i].expr);
    }
    node.spec.any_order = any_order_;
    KeyFilters own = FiltersBelow(filters, scanned);
    std::erase_if(own, [](const JoinSpec::Filter& filter) {
      return filter.key->can_fail || ColumnsOf(*filter.key).size() != 1;
    });
    built.source = own.empty() ? MakeScan(std::move(node.spec))
                               : MakeKeyFilteredScan(std::move(node.spec), std::move(own));
    return built;
  }

  static Operator Make(SourceNode& node, Plan& /*plan*/, const KeyFilters& /*filters*/) {
    std::vector<size_t> positions;
    positions.reserve(node.columns.size());
    for (const SourceNode::Column& column : node.columns) positions.push_back(column.position);
    Operator built = {node.open(std::move(positions))};
    built.AddIdsOf(node.columns);
    return built;
  }

  Operator Make(FilterNode& node, Plan& plan, const KeyFilters& filters) {
    const JoinNode* join = plan.inputs[0]->As<JoinNode>();
    if (join != nullptr && join->kind == JoinKind::kSingle && join->conditions.empty()) {
      above_subquery_ = node.conditions;
    }
    Operator input = Input(plan, filters);
    const ExprPtr condition = input.Placed(MakeConjunction(node.conditions));
    Prune(*input.source, condition);
    input.source = MakeFilter(std::move(input.source), condition);
    return input;
  }

  Operator Make(ProjectNode& node, Plan& plan, const KeyFilters& filters) {
    std::erase_if(node.columns, [&](const Computed& column) { return !IsUsed(column.id); });
    Operator input = Input(plan, FiltersBelow(filters, node.columns));
    Operator built = {MakeProject(std::move(input.source), input.Placed(node.columns))};
    built.AddIdsOf(node.columns);
    return built;
  }

  Operator Make(AggregateNode& node, Plan& plan, const KeyFilters& filters) {
    ScanNode* cached =
        result_cache_ != nullptr && filters.empty() ? plan.inputs[0]->As<ScanNode>() : nullptr;
    const KeyFilters below = FiltersBelow(filters, node.keys);
    Operator input = cached != nullptr ? Operator{.ids = cached->ids} : Input(plan, below);
    AggregationSpec spec = {input.Placed(node.keys)};
    spec.states.reserve(node.states.size());
    for (const auto& column : node.states) spec.states.push_back(input.Placed(column.state));
    if (cached != nullptr) {
      cached->spec.any_order = true;
      return {MakeCachedAggregate(std::move(cached->spec), std::move(spec), *result_cache_),
              OutputsOf(plan)};
    }
    return {MakeAggregate(std::move(input.source), std::move(spec)), OutputsOf(plan)};
  }

  Operator Make(SortNode& node, Plan& plan, const KeyFilters& filters,
                std::optional<uint64_t> top = std::nullopt) {
    const bool is_bounded = top && *top > 0 && *top <= kMostInTopN && !node.keys.empty();
    const auto bound = is_bounded ? BoundScan(*plan.inputs[0], node.keys[0]) : nullptr;
    Operator input = NarrowInput(plan, filters);
    std::vector<SortKey> keys = PlaceKeys(input, node.keys);
    input.source = top ? MakeTopN(std::move(input.source), std::move(keys), *top, bound)
                       : MakeSort(std::move(input.source), std::move(keys));
    return input;
  }

  Operator Make(LimitNode& node, Plan& plan, const KeyFilters& /*filters*/) {
    Plan& below = *plan.inputs[0];
    uint64_t top = 0;
    const bool is_top = below.As<SortNode>() != nullptr && node.limit &&
                        !__builtin_add_overflow(*node.limit, node.offset, &top);
    Operator input = is_top ? Make(*below.As<SortNode>(), below, {}, top) : Build(below, {});
    if (is_top) input.source = watch_(below, std::move(input.source));
    if (!is_top || node.offset > 0) {
      input.source = MakeLimit(std::move(input.source), node.limit, node.offset);
    }
    return input;
  }

  Operator Make(UnionNode& node, Plan& plan, const KeyFilters& filters) {
    std::vector<SourcePtr> inputs;
    for (size_t i = 0; i < plan.inputs.size(); ++i) {
      const KeyFilters below =
          filters.empty() ? filters : FiltersBelow(filters, UnionColumnsFrom(node, i, columns_));
      inputs.push_back(BuildAndPick(*plan.inputs[i], node.from[i], below).source);
    }
    return {MakeUnion(std::move(inputs)), node.ids};
  }

  Operator Make(JoinNode& node, Plan& plan, const KeyFilters& filters) {
    // The conditions that a left row must pass to matter.
    std::vector<ExprPtr> needed = std::exchange(above_subquery_, {});
    if (!KeepsUnmatchedLeft(node.kind)) needed = node.conditions;
    const bool only_matched_right = node.kind == JoinKind::kInner || node.kind == JoinKind::kRight;
    Operator right = NarrowInput(plan, only_matched_right ? filters : KeyFilters(), 1);
    JoinSpec spec = {.kind = node.kind};
    KeyFilters to_left = KeepsUnmatchedRight(node.kind) ? KeyFilters() : filters;
    const auto is_left = [&](ColumnId id) { return std::ranges::count(right.ids, id) == 0; };
    for (const ExprPtr& condition : needed) {
      const auto add = [&](const auto& sides, KeyFilter::Match match) {
        if (sides.right->can_fail) return;
        spec.filters.push_back({right.Placed(sides.right), std::make_shared<KeyFilter>(match)});
        to_left.push_back({sides.left, spec.filters.back().values});
      };
      if (const std::optional<JoinKey> key = AsJoinKey(*condition, is_left)) {
        if (!key->nulls_match) add(*key, KeyFilter::Match::kEqual);
      } else if (const auto bound = AsJoinBound(*condition, is_left);
                 bound && !bound->nulls_may_pass) {
        add(*bound, bound->is_upper ? KeyFilter::Match::kAtLeast : KeyFilter::Match::kAtMost);
      }
    }
    Operator left = NarrowInput(plan, std::exchange(to_left, {}));
    std::erase_if(spec.filters, [](const JoinSpec::Filter& filter) {
      return filter.values.use_count() == 1;  // No scan took it.
    });

    Operator both = {.ids = left.ids};
    both.ids.insert(both.ids.end(), right.ids.begin(), right.ids.end());
    if (node.kind == JoinKind::kMark) both.ids.push_back(node.mark);
    for (const ColumnId id : left.ids) spec.left_types.push_back(columns_[id].type);
    for (const ColumnId id : right.ids) spec.right_types.push_back(columns_[id].type);
    spec.conditions = both.Placed(node.conditions);
    spec.mark_test = both.Placed(node.mark_test);
    Operator built;
    for (size_t position = 0; position < both.ids.size(); ++position) {
      const ColumnId id = both.ids[position];
      if (!IsUsed(id) || (!GivesRightColumns(node.kind) && !is_left(id))) continue;
      spec.outputs.push_back(position);
      built.ids.push_back(id);
    }
    built.source = MakeJoin(std::move(left.source), std::move(right.source), std::move(spec));
    return built;
  }

  Operator Make(WindowNode& node, Plan& plan, const KeyFilters& /*filters*/) {
    Operator input = NarrowInput(plan, {});
    std::vector<OrderKey> keys;
    for (const ExprPtr& key : node.partition_by) keys.push_back({key});
    keys.insert(keys.end(), node.order_by.begin(), node.order_by.end());
    const std::vector<SortKey> placed = PlaceKeys(input, keys);
    const auto middle = placed.begin() + std::ssize(node.partition_by);
    WindowSpec spec = {{placed.begin(), middle}, {middle, placed.end()}, {}, node.top};
    for (const WindowNode::Call& call : node.calls) {
      const auto state = call.state ? std::optional(input.Placed(*call.state)) : std::nullopt;
      spec.calls.push_back(
          {call.function, input.Placed(call.args), call.ignore_nulls, state, call.frame});
    }
    input.source = MakeWindow(std::move(input.source), std::move(spec));
    input.AddIdsOf(node.calls);
    return input;
  }

  Operator Make(UnnestNode& node, Plan& plan, const KeyFilters& /*filters*/) {
    Operator input = NarrowInput(plan, {});
    input.source = MakeUnnest(std::move(input.source), input.Placed(node.lists));
    input.AddIdsOf(node.lists);
    return input;
  }

  Operator Make(ExpandNode& node, Plan& plan, const KeyFilters& /*filters*/) {
    Operator input = Input(plan, {});
    input.source = MakeExpand(std::move(input.source), input.Placed(node.keys), node.sets);
    input.AddIdsOf(node.keys);
    input.ids.push_back(node.set_number);
    return input;
  }

  const PlanColumns& columns_;
  ResultCache* const result_cache_;
  const WatchOperator watch_;
  std::vector<int> uses_;
  // From a filter to the join below it, if that gives the one value of a subquery.
  std::vector<ExprPtr> above_subquery_;
  int depth_ = 0;
  bool any_order_ = false;  // Whether the rows being built go to an aggregate, unsorted.
};

}  // namespace

SourcePtr BuildOperators(Query& optimized, const PlanOptions& options, WatchOperator watch) {
  SelectQuantiles(*optimized.root);
  return OperatorBuilder(optimized.columns, options.result_cache, watch)
      .BuildAndPick(*optimized.root, optimized.outputs, {})
      .source;
}

SourcePtr BuildOperators(Query& optimized, const PlanOptions& options) {
  return BuildOperators(optimized, options, [](const Plan&, SourcePtr source) { return source; });
}

SourcePtr Compile(Query& query, const PlanOptions& options) {
  Optimize(query, options);
  return BuildOperators(query, options);
}

}  // namespace quern::internal
