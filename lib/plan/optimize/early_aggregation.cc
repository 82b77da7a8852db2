// Events that agree in all that the joins and the grouping read of them meet the same rows, and end
// in the same groups. So they can be aggregated first, and their states merged afterwards.
#include "plan/optimize/early_aggregation.h"

#include "base/stack.h"
#include "function/exact_key.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/estimate.h"
#include "plan/optimize/joined_tables.h"

namespace quern::internal {
namespace {

// Works out the early aggregate on the side, and changes the plan only in Apply.
class EarlyAggregate {
 public:
  EarlyAggregate(AggregateNode late, const JoinedTable& joined, PlanColumns& columns)
      : joined_(joined),
        node_(*(*joined.table)->As<TableNode>()),
        own_(**joined.table),
        columns_(columns),
        late_(std::move(late)) {
    for (Plan* step : joined.steps) {
      ForEachExpr(*step, [&](const ExprPtr& expr) { step_exprs_.push_back(ByKeys(expr)); });
    }
    for (Computed& key : late_.keys) key.expr = ByKeys(key.expr);
    for (auto& [id, state] : late_.states) state = Split(std::move(state), id);
  }

  // With no keys there would be a row even for no events.
  bool IsPossible() const { return !early_.keys.empty(); }

  bool FitsARollup() const {
    return std::ranges::any_of(node_.table->rollups, [&](const Rollup& rollup) {
      std::vector<ColumnId> ids;
      const auto add = [&](ColumnId id) { ids.push_back(id); };
      for (const Rollup::Key& key : rollup.keys) ForEachColumn(*key.expr, add);
      const ColumnSet keyed(std::move(ids));
      return std::ranges::all_of(
          early_.keys, [&](const Computed& key) { return keyed.Covers(*Stored(key.expr)); });
    });
  }

  bool ShrinksTheInput() const {
    constexpr double kLeastRowsPerGroup = 32;
    constexpr double kMostGroups = 100'000;
    Estimator estimator;
    const double rows = estimator.Estimate(**joined_.table).rows;
    double groups = 1;
    for (const Computed& key : early_.keys) groups *= estimator.DistinctValues(*key.expr);
    return groups <= std::min(kMostGroups, rows / kLeastRowsPerGroup);
  }

  // Returns what must take the late aggregate's place.
  AggregateNode Apply() {
    auto rewritten = step_exprs_.begin();
    for (Plan* step : joined_.steps)
      ForEachExpr(*step, [&](ExprPtr& expr) { expr = *rewritten++; });
    *joined_.table = MakePlan(std::move(early_), std::move(*joined_.table));
    return std::move(late_);
  }

 private:
  ExprPtr Stored(const ExprPtr& expr) const {
    return RenumberColumns(expr, [&](ColumnId id) {
      return std::ranges::find(node_.columns, id, &TableNode::Column::id)->stored;
    });
  }

  // Whether its value for the events holds for the NULLs that an outer join puts in their place.
  bool SurvivesPadding(const ExprPtr& expr) const {
    return !joined_.is_padded || IsNullForNulls(expr);
  }

  // Whether those NULLs add nothing to the state.
  bool SkipsPadding(const State& state) const {
    const auto is_null = [](const ExprPtr& expr) { return IsNullForNulls(expr); };
    return !joined_.is_padded ||
           (state.filter != nullptr && IsSafeForAll(state.filter) && is_null(state.filter)) ||
           (!state.kind->sees_nulls && std::ranges::any_of(state.args, is_null));
  }

  // How many of the join's rows one row stands for.
  ExprPtr Weight() {
    const ExprPtr events = ByState(MakeState("count", {}), "count(*)");
    return joined_.is_padded ? MakeCall("coalesce", {events, MakeConstant(Datum::BigInt(1))})
                             : events;
  }

  // Whether it may be computed for every event, even those that the joins would have dropped. What
  // a rollup holds has been.
  bool IsSafeForAll(const ExprPtr& expr) const {
    CheckStack();
    if (!expr->deterministic || !own_.Covers(*expr)) return false;
    if (!expr->can_fail) return true;
    const auto is_safe = [&](const ExprPtr& arg) { return IsSafeForAll(arg); };
    if (expr->function->grain && std::ranges::all_of(expr->args, is_safe)) return true;
    const ExprPtr stored = Stored(expr);
    const auto is_same = [&](const ExprPtr& other) { return SameExpr(stored, other); };
    for (const Rollup& rollup : node_.table->rollups) {
      if (std::ranges::any_of(rollup.keys, is_same, &Rollup::Key::expr)) return true;
      for (const Rollup::StoredState& held : rollup.states) {
        if (std::ranges::any_of(held.state.args, is_same)) return true;
      }
    }
    return false;
  }

  // Makes keys of the largest parts of `expr` that read only the table.
  ExprPtr ByKeys(const ExprPtr& expr) {
    return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (part->is_constant() || !IsSafeForAll(part) || !SurvivesPadding(part)) return nullptr;
      return FromExactKey(ByKey(ToExactKey(part)), part->type);
    });
  }

  ExprPtr ByKey(const ExprPtr& expr) {
    for (const Computed& key : early_.keys) {
      if (SameExpr(key.expr, expr)) return columns_.Reference(key.id);
    }
    std::string name = ToSql(*expr, [&](ColumnId id) { return columns_[id].name; });
    early_.keys.push_back({columns_.Add(std::move(name), expr->type), expr});
    return columns_.Reference(early_.keys.back().id);
  }

  ExprPtr ByState(State state, std::string name) {
    for (const auto& [id, known] : early_.states) {
      if (SameState(known, state)) return columns_.Reference(id);
    }
    const ColumnId id = columns_.Add(std::move(name), state.type());
    early_.states.push_back({id, std::move(state)});
    return columns_.Reference(id);
  }

  // Returns what the late aggregate computes in place of `state`.
  State Split(State state, ColumnId id) {
    const auto is_safe = [&](const ExprPtr& expr) { return expr == nullptr || IsSafeForAll(expr); };
    if (state.distinct || !state.kind->fits_rollups || !std::ranges::all_of(state.args, is_safe) ||
        !SkipsPadding(state)) {
      state = RewriteState(std::move(state), [&](const ExprPtr& expr) { return ByKeys(expr); });
      if (state.args.empty()) {
        State count = MergeOf(state, Weight());
        count.filter = state.filter;
        return count;
      }
      if (!state.distinct && !state.kind->ignores_repeats) state.weight = Weight();
      return state;
    }
    const ExprPtr late_filter =
        is_safe(state.filter) ? nullptr : std::exchange(state.filter, nullptr);
    State merge = MergeOf(state, ByState(state, columns_[id].name));
    if (late_filter != nullptr) merge.filter = ByKeys(late_filter);
    return merge;
  }

  const JoinedTable& joined_;
  const TableNode& node_;
  const ColumnSet own_;
  PlanColumns& columns_;
  AggregateNode early_;
  AggregateNode late_;
  std::vector<ExprPtr> step_exprs_;
};

void AggregateOneTableEarly(Plan& plan, AggregateNode& aggregate, PlanColumns& columns) {
  bool can_split = std::ranges::none_of(aggregate.states, [](const auto& column) {
    return column.state.merges || column.state.weight != nullptr;
  });
  ForEachExpr(plan, [&](const ExprPtr& expr) { can_split = can_split && expr->deterministic; });
  if (!can_split) return;
  std::vector<JoinedTable> tables = FindJoinedTables(plan, 0);
  if (tables.empty() || tables[0].steps.empty()) return;

  // Only the largest table is worth it, unless a rollup may be all that is left of another.
  const auto largest = std::ranges::max_element(tables, {}, [](const JoinedTable& joined) {
    return Estimator().Estimate(**joined.table).read;
  });
  std::iter_swap(tables.begin(), largest);
  for (const JoinedTable& joined : tables) {
    const bool is_largest = &joined == tables.data();
    if (!is_largest && (*joined.table)->As<TableNode>()->table->rollups.empty()) continue;
    EarlyAggregate early(aggregate, joined, columns);
    if (early.IsPossible() && (early.FitsARollup() || (is_largest && early.ShrinksTheInput()))) {
      aggregate = early.Apply();
      return;
    }
  }
}

// IN and EXISTS ask only whether some row matches, which a rollup's keys can tell.
void DropRepeatsOfTestedRows(Plan& join, PlanColumns& columns) {
  bool is_deterministic = true;
  ForEachExpr(join, [&](const ExprPtr& expr) { is_deterministic &= expr->deterministic; });
  if (!is_deterministic) return;
  for (JoinedTable& joined : FindJoinedTables(join, 1)) {
    if ((*joined.table)->As<TableNode>()->table->rollups.empty()) continue;
    joined.steps.push_back(&join);
    EarlyAggregate early({}, joined, columns);
    if (early.IsPossible() && early.FitsARollup()) early.Apply();
  }
}

}  // namespace

void AggregateBeforeJoins(Plan& plan, PlanColumns& columns) {
  CheckStack();
  for (PlanPtr& input : plan.inputs) AggregateBeforeJoins(*input, columns);
  AggregateNode* aggregate = plan.As<AggregateNode>();
  if (aggregate != nullptr && plan.inputs[0]->As<TableNode>() == nullptr) {
    AggregateOneTableEarly(plan, *aggregate, columns);
  }
  const JoinNode* join = plan.As<JoinNode>();
  if (join != nullptr && !GivesRightColumns(join->kind)) DropRepeatsOfTestedRows(plan, columns);
}

}  // namespace quern::internal
