// Events that agree in all that the joins and the grouping read of them meet the same rows, and end
// in the same groups. So they can be aggregated first, and their states merged afterwards.
#include "plan/optimize/early_aggregation.h"

#include "base/stack.h"
#include "function/call.h"
#include "function/exact_key.h"
#include "plan/fallible.h"
#include "plan/layouts/choice.h"
#include "plan/layouts/derive_state.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/monotonicity.h"
#include "plan/layouts/reach_tables.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/estimate.h"
#include "plan/optimize/joined_tables.h"

namespace quern::internal {
namespace {

// Works out the early aggregate on the side, and changes the plan only in Apply.
class EarlyAggregate final : private StateSource {
 public:
  EarlyAggregate(AggregateNode late, const JoinedTable& joined, PlanColumns& columns,
                 const PlanOptions& options)
      : joined_(joined),
        node_((*joined.table)->As<TableNode>()),
        rollups_(node_ != nullptr ? node_->table->rollups : std::span<const Rollup>()),
        own_(**joined.table),
        columns_(columns),
        options_(options),
        needs_only_keys_(late.states.empty()),
        late_(std::move(late)) {
    for (Plan* step : joined.steps) {
      ForEachExpr(*step, [&](const ExprPtr& expr) { step_exprs_.push_back(ByKeys(expr)); });
    }
    for (Computed& key : late_.keys) key.expr = ByKeys(key.expr);
    for (auto& [id, state] : late_.states) state = Split(std::move(state), id);
    // With no keys there would be a row even for no events.
    if (early_.keys.empty() && ReadsTableWithRollups(**joined.table)) {
      ByKey(MakeConstant(Datum::Boolean(true)));
    }
  }

  bool IsPossible() const { return is_possible_ && !early_.keys.empty(); }

  bool FitsARollup() const {
    if (node_ == nullptr) return NeedsGoneEvents(**joined_.table, options_);
    return std::ranges::any_of(rollups_, [&](const Rollup& rollup) {
      return std::ranges::all_of(
          early_.keys, [&](const Computed& key) { return MayBeOnKeys(key.expr, rollup); });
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
    if (node_ == nullptr) {
      BringAggregatesToTables(*joined_.table, columns_);
      AggregateBeforeJoins(**joined_.table, columns_, options_);
    }
    return std::move(late_);
  }

 private:
  // Whether the rollup's keys read all of the table's columns that `expr` does.
  bool MayBeOnKeys(const ExprPtr& expr, const Rollup& rollup) const {
    std::vector<ColumnId> keyed;
    for (const Rollup::Key& key : rollup.keys) {
      ForEachColumn(*key.expr, [&](ColumnId id) { keyed.push_back(id); });
    }
    for (const auto& [id, state] : rollup.states) {
      const bool gives_members = needs_only_keys_ && IsBitmap(state) && state.args[0]->is_column();
      if (gives_members) keyed.push_back(state.args[0]->column);
    }
    return std::ranges::all_of(node_->columns, [&,
                                                read = ColumnSet(ColumnsOf(*expr))](auto column) {
      const bool unnests_key = column.stored >= kFirstElementColumn && rollup.unnest.empty();
      return !read.Has(column.id) || unnests_key || std::ranges::count(keyed, column.stored) > 0;
    });
  }

  bool ReadsTable(const Expr& expr) const {
    return std::ranges::any_of(ColumnsOf(expr), [&](ColumnId id) { return own_.Has(id); });
  }

  // For StateDeriver. What joined tables give is the same for all events of an early group.
  ExprPtr OnKeys(const ExprPtr& expr) override {
    const auto has_keys = [&](const Rollup& rollup) { return MayBeOnKeys(expr, rollup); };
    return !ReadsTable(*expr) || std::ranges::any_of(rollups_, has_keys) ? expr : nullptr;
  }

  ExprPtr Stored(const State& state, const Conjunction& conditions) override {
    const auto is_safe = [&](const ExprPtr& expr) { return IsSafeForAll(expr); };
    if (!state.kind->fits_rollups || !std::ranges::all_of(state.args, is_safe)) return nullptr;
    Conjunction early;
    Conjunction late;
    for (const ExprPtr& condition : conditions) {
      if (!is_safe(condition) && OnKeys(condition) == nullptr) return nullptr;
      (is_safe(condition) ? early : late).push_back(condition);
    }
    State stored = state;
    stored.filter = MakeConjunction(std::move(early));
    if (!state.args.empty() && !SkipsPadding(stored)) return nullptr;
    ExprPtr value = ByState(stored, ToSql(stored, [&](ColumnId id) { return columns_[id].name; }));
    if (state.args.empty() && joined_.is_padded) {
      const ExprPtr one = MakeConstant(Datum::BigInt(1));
      const bool counts_padding =
          stored.filter == nullptr || !IsNullForNulls(MakeCall("case", {stored.filter, one}));
      value = MakeCall("coalesce", {value, MakeConstant(Datum::BigInt(counts_padding ? 1 : 0))});
    }
    return StateWhere(std::move(late), std::move(value), state);
  }

  bool IsNeverNull(ColumnId /*column*/) const override { return false; }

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
    if (!MayFailOnData(*expr)) return true;
    const std::vector<ColumnId> ids = ColumnsOf(*expr);
    // A function of time hardly ever fails, and the query would otherwise be refused.
    if (ids.size() == 1 && IsTime(columns_[ids[0]].type) &&
        NeedsGoneEvents(**joined_.table, options_))
      return true;
    const auto is_safe = [&](const ExprPtr& arg) { return IsSafeForAll(arg); };
    if (expr->function->grain && std::ranges::all_of(expr->args, is_safe)) return true;
    if (node_ == nullptr) return false;
    const ExprPtr stored = InStoredIds(*node_, expr);
    const auto is_same = [&](const ExprPtr& other) { return SameExpr(stored, other); };
    for (const Rollup& rollup : rollups_) {
      if (std::ranges::any_of(rollup.keys, is_same, &Rollup::Key::expr)) return true;
      for (const Rollup::StoredState& held : rollup.states) {
        if (std::ranges::any_of(held.state.args, is_same)) return true;
      }
    }
    return false;
  }

  // Makes keys of the largest parts of `expr` that read only the table.
  ExprPtr ByKeys(ExprPtr expr) {
    if (expr->is_call()) {
      for (const ColumnId id : ColumnsOf(*expr)) {
        if (own_.Has(id) && IsTime(columns_[id].type)) expr = CoarsenTime(expr, id);
      }
    }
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
    if (state.merges) return Scaled(ByKeys(std::move(state)), Weight());
    if (const ExprPtr weight = std::exchange(state.weight, nullptr)) {
      return Scaled(Split(std::move(state), id), weight);
    }
    if (std::optional<State> derived = Derived(state)) return *std::move(derived);
    const auto is_safe = [&](const ExprPtr& expr) { return expr == nullptr || IsSafeForAll(expr); };
    if (state.distinct || !state.kind->fits_rollups || !std::ranges::all_of(state.args, is_safe) ||
        !SkipsPadding(state)) {
      state = ByKeys(std::move(state));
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

  State ByKeys(State state) {
    return RewriteState(std::move(state), [&](const ExprPtr& expr) { return ByKeys(expr); });
  }

  // For a state such as sum(revenue * rate), which reads the table, but whose arguments or FILTER
  // cannot be computed early as a whole.
  std::optional<State> Derived(const State& state) {
    bool needs_it = false;
    RewriteState(state, [&](const ExprPtr& expr) {
      const bool stays_late =
          state.distinct ? OnKeys(expr) == nullptr : !IsSafeForAll(expr) || !SkipsPadding(state);
      needs_it = needs_it || (stays_late && ReadsTable(*expr));
      return expr;
    });
    if (!needs_it || !ReadsTableWithRollups(**joined_.table)) return std::nullopt;
    const auto known = std::ssize(early_.states);
    StateDeriver deriver(*this);
    std::optional<State> derived = deriver.Derive(state, {});
    if (deriver.reorders_arithmetic() && !NeedsGoneEvents(**joined_.table, options_))
      derived.reset();
    // The deriver also asks for states on ways that lead nowhere.
    std::vector<ColumnId> used;
    if (derived) {
      derived = RewriteState(*std::move(derived), [&](const ExprPtr& expr) {
        ForEachColumn(*expr, [&](ColumnId id) { used.push_back(id); });
        return ByKeys(expr);
      });
    }
    const auto is_unused = [&](const auto& column) {
      return std::ranges::count(used, column.id) == 0;
    };
    early_.states.erase(
        std::remove_if(early_.states.begin() + known, early_.states.end(), is_unused),
        early_.states.end());
    return derived;
  }

  // The state with each row counted `times` times, for the early aggregate of a second table.
  State Scaled(State state, const ExprPtr& times) {
    if (state.distinct || state.kind->ignores_repeats) return state;
    if (!state.merges) {
      state.weight = state.weight != nullptr ? MakeCall("*", {state.weight, times}) : times;
    } else if (state.name == "count" || state.name == "sum") {
      state.args[0] = MakeCast(MakeCall("*", {state.args[0], times}), state.type());
    } else {
      is_possible_ = false;
    }
    return state;
  }

  const JoinedTable& joined_;
  const TableNode* const node_;  // Null for a union.
  const std::span<const Rollup> rollups_;
  const ColumnSet own_;
  PlanColumns& columns_;
  const PlanOptions& options_;
  const bool needs_only_keys_;
  bool is_possible_ = true;
  AggregateNode early_;
  AggregateNode late_;
  std::vector<ExprPtr> step_exprs_;
};

void AggregateTablesEarly(Plan& plan, AggregateNode& aggregate, PlanColumns& columns,
                          const PlanOptions& options) {
  const auto is_split = [](const auto& column) {
    return column.state.merges || column.state.weight != nullptr;
  };
  if (std::ranges::any_of(aggregate.states, is_split) || !IsDeterministicNode(plan)) return;
  std::vector<JoinedTable> tables = FindJoinedTables(plan, 0);
  if (tables.empty() || tables[0].steps.empty()) return;

  // Only the largest table is worth it, unless a rollup may be all that is left of another.
  const auto largest = std::ranges::max_element(tables, {}, [](const JoinedTable& joined) {
    return Estimator().Estimate(**joined.table).read;
  });
  std::iter_swap(tables.begin(), largest);
  bool has_split = false;
  for (const JoinedTable& joined : tables) {
    const bool is_largest = &joined == tables.data();
    if (!is_largest && !ReadsTableWithRollups(**joined.table)) continue;
    if (has_split && !NeedsGoneEvents(**joined.table, options)) continue;
    EarlyAggregate early(aggregate, joined, columns, options);
    // Where events are gone, even groups that fit no rollup let the refusal say what is lacking.
    if (early.IsPossible() && (early.FitsARollup() || (is_largest && early.ShrinksTheInput()) ||
                               NeedsGoneEvents(**joined.table, options))) {
      aggregate = early.Apply();
      has_split = true;
    }
  }
}

// A NULL matches nothing. Saying so lets a stored bitmap, which has no NULL, give the values.
void DropNullsOfBitmaps(const JoinNode& join, Plan& table) {
  for (const ExprPtr& condition : join.conditions) {
    if (!condition->Calls("=")) continue;
    for (const ExprPtr& value : condition->args) {
      State count = MakeState("count", {value});
      count.distinct = true;
      if (value->is_column() && HasStoredBitmaps(count, table)) {
        table.As<TableNode>()->conditions.push_back(Where(value, ExprOutcome::kNotNull));
      }
    }
  }
}

// IN and EXISTS ask only whether some row matches, which a rollup's keys can tell.
void DropRepeatsOfTestedRows(Plan& join, PlanColumns& columns, const PlanOptions& options) {
  if (!IsDeterministicNode(join)) return;
  for (JoinedTable& joined : FindJoinedTables(join, 1)) {
    if (!ReadsTableWithRollups(**joined.table)) continue;
    Plan& table = **joined.table;
    const bool is_bare = joined.steps.empty() && table.As<TableNode>() != nullptr;
    if (is_bare) DropNullsOfBitmaps(*join.As<JoinNode>(), table);
    joined.steps.push_back(&join);
    EarlyAggregate early({}, joined, columns, options);
    if (early.IsPossible() && early.FitsARollup()) early.Apply();
  }
}

}  // namespace

void AggregateBeforeJoins(Plan& plan, PlanColumns& columns, const PlanOptions& options) {
  CheckStack();
  for (PlanPtr& input : plan.inputs) AggregateBeforeJoins(*input, columns, options);
  AggregateNode* aggregate = plan.As<AggregateNode>();
  if (aggregate != nullptr && plan.inputs[0]->As<TableNode>() == nullptr) {
    AggregateTablesEarly(plan, *aggregate, columns, options);
  }
  const JoinNode* join = plan.As<JoinNode>();
  if (join != nullptr && !GivesRightColumns(join->kind))
    DropRepeatsOfTestedRows(plan, columns, options);
}

}  // namespace quern::internal
