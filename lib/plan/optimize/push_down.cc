#include "plan/optimize/push_down.h"

#include <array>

#include "base/stack.h"
#include "exec/join/terms.h"
#include "plan/fallible.h"
#include "plan/optimize/column_set.h"
#include "plan/optimize/projections.h"

namespace quern::internal {
namespace {

using Conditions = std::vector<ExprPtr>;

bool IsNullWithout(const Expr& expr, const ColumnSet& columns) {
  CheckStack();
  if (!expr.is_call()) return expr.is_column() && columns.Has(expr.column);
  if (expr.Calls("in")) return IsNullWithout(*expr.args[0], columns);
  constexpr auto kStrict = std::to_array<std::string_view>(
      {"=", "<>", "<", "<=", ">", ">=", "not", "cast", "+", "-", "*", "/", "like", "ilike"});
  return std::ranges::count(kStrict, expr.function->name) > 0 &&
         std::ranges::any_of(expr.args,
                             [&](const ExprPtr& arg) { return IsNullWithout(*arg, columns); });
}

// Whether the condition cannot be true when all of `columns` are NULL.
bool RejectsNulls(const ExprPtr& condition, const ColumnSet& columns) {
  CheckStack();
  const auto rejects = [&](const ExprPtr& part) { return RejectsNulls(part, columns); };
  if (condition->Calls("and")) return std::ranges::any_of(condition->args, rejects);
  if (condition->Calls("or")) return std::ranges::all_of(condition->args, rejects);
  if (condition->Calls("not") && condition->args[0]->Calls("is_null")) {
    return IsNullWithout(*condition->args[0]->args[0], columns);
  }
  return IsNullWithout(*condition, columns);
}

bool IsInWhereOfRollup(const ExprPtr& condition, const TableNode& node) {
  const ExprPtr stored = RenumberColumns(condition, [&](ColumnId id) {
    return std::ranges::find(node.columns, id, &TableNode::Column::id)->stored;
  });
  const auto is_same = [&](const ExprPtr& part) { return SameExpr(part, stored); };
  const auto has_it = [&](const Rollup& rollup) {
    return std::ranges::any_of(Conjuncts(rollup.where), is_same);
  };
  return node.rollup == nullptr && std::ranges::any_of(node.table->rollups, has_it);
}

// Whether `plan` needs the condition even if it may fail: to join two tables that have no ON, as a
// key or bound of any inner join if it can only overflow, or to choose a rollup.
bool IsNeededWithin(const ExprPtr& condition, Plan& plan) {
  CheckStack();
  if (const TableNode* table = plan.As<TableNode>()) {
    return ColumnSet(plan).Covers(*condition) && IsInWhereOfRollup(condition, *table);
  }
  for (const PlanPtr& input : plan.inputs) {
    if (ColumnSet(*input).Covers(*condition)) return IsNeededWithin(condition, *input);
  }
  const JoinNode* join = plan.As<JoinNode>();
  if (join == nullptr || join->kind != JoinKind::kInner) return false;
  const bool has_on = !join->conditions.empty();
  const bool is_arithmetic = !MayFailBeyondArithmetic(*condition);
  if (has_on && !is_arithmetic) return false;
  if (!has_on && is_arithmetic) return true;
  const ColumnSet left(*plan.inputs[0]);
  const auto is_left = [&](ColumnId id) { return left.Has(id); };
  return AsJoinKey(*condition, is_left) || AsJoinBound(*condition, is_left);
}

// Moves the conditions of a join's ON that read only `columns` to the end of `to`.
void MoveCovered(Conditions& from, Conditions& to, const ColumnSet& columns) {
  std::erase_if(from, [&](const ExprPtr& condition) {
    const bool moves = condition->deterministic && columns.Covers(*condition);
    if (moves) to.push_back(condition);
    return moves;
  });
}

// A condition that reads only times, cannot fail, and holds wherever `condition` does. Null if none
// is found.
ExprPtr ImpliedTimeCondition(const ExprPtr& condition, const PlanColumns& columns) {
  CheckStack();
  const bool is_or = condition->Calls("or");
  if (!is_or && !condition->Calls("and")) {
    const auto is_time = [&](ColumnId id) { return IsTime(columns[id].type); };
    const bool fits =
        !MayFailOnData(*condition) && std::ranges::all_of(ColumnsOf(*condition), is_time);
    return fits ? condition : nullptr;
  }
  Conditions parts;
  for (const ExprPtr& arg : condition->args) {
    ExprPtr part = ImpliedTimeCondition(arg, columns);
    if (part == nullptr && is_or) return nullptr;
    if (part != nullptr) parts.push_back(std::move(part));
  }
  if (parts.empty()) return nullptr;
  if (parts.size() == 1) return parts[0];
  return MakeCall(condition->function->name, std::move(parts));
}

void DropPrefilters(Conditions& conditions) {
  std::erase_if(conditions, [](const ExprPtr& condition) { return IsPrefilter(*condition); });
}

// Visits one node. What it leaves in `above` must be checked on the node's output.
struct ConditionPusher {
  static void Push(PlanPtr& plan, Conditions conditions, const PlanColumns& columns) {
    CheckStack();
    while (const FilterNode* filter = plan->As<FilterNode>()) {
      Conditions all;
      for (const ExprPtr& condition : filter->conditions) AddConjuncts(condition, all);
      all.insert(all.end(), conditions.begin(), conditions.end());
      conditions = std::move(all);
      plan = std::move(plan->inputs[0]);
    }
    std::visit(ConditionPusher{plan, conditions, columns}, plan->node);
    if (!conditions.empty()) plan = MakePlan(FilterNode{std::move(conditions)}, std::move(plan));
  }

  void Into(size_t input, Conditions conditions) const {
    Push(plan->inputs[input], std::move(conditions), columns);
  }

  // Moves the conditions above for which `test` holds to the end of `to`. One that may fail must
  // not see rows that this node drops, or that an earlier condition which stays here does. Then it
  // stays too, and a prefilter moves in its place. So does what it says about time, without which a
  // table whose old events are gone would refuse the query.
  template <typename Test>
  void MoveDown(Conditions& to, bool drops_rows, Test test) const {
    Conditions staying;
    for (const ExprPtr& condition : above) {
      if (!condition->deterministic || !test(*condition)) {
        staying.push_back(condition);
      } else if ((drops_rows || !staying.empty()) && MayFailOnData(*condition) &&
                 !IsNeededWithin(condition, *plan)) {
        // A prefilter that cannot move on has done its job, or is left to its original.
        if (IsPrefilter(*condition)) continue;
        staying.push_back(condition);
        if (const ExprPtr times = ImpliedTimeCondition(condition, columns)) AddConjuncts(times, to);
        to.push_back(MakePrefilter(condition));
      } else {
        to.push_back(condition);
      }
    }
    above = std::move(staying);
  }

  void MoveCoveredDown(Conditions& to, bool drops_rows, const ColumnSet& covered) const {
    MoveDown(to, drops_rows, [&](const Expr& condition) { return covered.Covers(condition); });
  }

  void PassCovered(const ColumnSet& covered, bool drops_rows) const {
    Conditions below;
    MoveCoveredDown(below, drops_rows, covered);
    Into(0, std::move(below));
  }

  void PassThrough(std::span<const Computed> computed) const {
    Conditions passing;
    if (!above.empty() && !computed.empty()) {
      const ColumnSet covered(computed);
      MoveDown(passing, /*drops_rows=*/false, [&](const Expr& condition) {
        return covered.Covers(condition) && CanSubstitute(condition, computed);
      });
    }
    Conditions below;
    for (const ExprPtr& condition : passing) AddConjuncts(Substitute(condition, computed), below);
    Into(0, std::move(below));
  }

  void operator()(TableNode& node) const {
    MoveDown(node.conditions, /*drops_rows=*/false, [](const Expr&) { return true; });
    // A prefilter reads columns where its original may match a rollup's key.
    if (!node.table->rollups.empty()) DropPrefilters(node.conditions);
  }
  void operator()(ProjectNode& node) const { PassThrough(node.columns); }
  void operator()(AggregateNode& node) const { PassThrough(node.keys); }
  void operator()(SortNode& /*node*/) const { Into(0, std::exchange(above, {})); }
  void operator()(UnnestNode& /*node*/) const {
    PassCovered(ColumnSet(*plan->inputs[0]), /*drops_rows=*/true);
  }

  void operator()(WindowNode& node) const {
    std::vector<ColumnId> keys;
    for (const ExprPtr& key : node.partition_by) {
      if (key->is_column()) keys.push_back(key->column);
    }
    PassCovered(ColumnSet(std::move(keys)), /*drops_rows=*/false);
  }

  void operator()(UnionNode& node) const {
    for (size_t input = 0; input < plan->inputs.size(); ++input) {
      Conditions below;
      for (const ExprPtr& condition : above) {
        below.push_back(Substitute(condition, UnionColumnsFrom(node, input, columns)));
      }
      Into(input, std::move(below));
    }
    above.clear();
  }

  void operator()(JoinNode& node) const {
    const ColumnSet left(*plan->inputs[0]);
    const ColumnSet right(*plan->inputs[1]);
    if (node.kind == JoinKind::kMark && TurnMarkIntoFilter(node)) {
      return Push(plan, std::exchange(above, {}), columns);
    }
    node.kind = StrictestKind(node.kind, left, right);
    Conditions own;
    for (const ExprPtr& condition : node.conditions) AddConjuncts(condition, own);

    Conditions to_left;
    Conditions to_right;
    if (!KeepsUnmatchedLeft(node.kind)) MoveCovered(own, to_left, left);
    if (!KeepsUnmatchedRight(node.kind)) MoveCovered(own, to_right, right);
    if (!KeepsUnmatchedRight(node.kind)) {
      MoveCoveredDown(to_left, /*drops_rows=*/!KeepsAllLeft(node.kind), left);
    }
    if (node.kind == JoinKind::kInner || node.kind == JoinKind::kRight) {
      MoveCoveredDown(to_right, /*drops_rows=*/node.kind == JoinKind::kInner, right);
    }
    if (node.kind == JoinKind::kInner) {
      MoveDown(own, /*drops_rows=*/true, [&](const Expr& condition) {
        return !left.Covers(condition) && !right.Covers(condition);
      });
      DropPrefilters(own);
    }
    DropPrefilters(above);
    node.conditions = std::move(own);
    Into(0, std::move(to_left));
    Into(1, std::move(to_right));
  }

  template <typename Node>
  void operator()(Node& /*node*/) const {
    for (size_t input = 0; input < plan->inputs.size(); ++input) Into(input, {});
  }

  JoinKind StrictestKind(JoinKind kind, const ColumnSet& left, const ColumnSet& right) const {
    if (kind != JoinKind::kLeft && !KeepsUnmatchedRight(kind)) return kind;
    const auto needs = [&](const ColumnSet& side) {
      return std::ranges::any_of(above,
                                 [&](const ExprPtr& each) { return RejectsNulls(each, side); });
    };
    const bool keeps_left = KeepsUnmatchedLeft(kind) && !needs(right);
    const bool keeps_right = KeepsUnmatchedRight(kind) && !needs(left);
    if (keeps_left) return keeps_right ? JoinKind::kFull : JoinKind::kLeft;
    return keeps_right ? JoinKind::kRight : JoinKind::kInner;
  }

  // If a condition is the mark, or that it is false, the join can drop the other rows itself. A
  // projection then gives the mark's one value.
  bool TurnMarkIntoFilter(JoinNode& node) const {
    const auto is_mark = [&](const ExprPtr& expr) {
      return expr->is_column() && expr->column == node.mark;
    };
    const auto found = std::ranges::find_if(above, [&](const ExprPtr& each) {
      return is_mark(each) ||
             (node.mark_test == nullptr && each->Calls("not") && is_mark(each->args[0]));
    });
    if (found == above.end()) return false;
    const bool matches = is_mark(*found);
    above.erase(found);
    node.kind = matches ? JoinKind::kSemi : JoinKind::kAnti;
    if (node.mark_test != nullptr)
      node.conditions.push_back(std::exchange(node.mark_test, nullptr));
    ProjectNode with_mark = {{{node.mark, MakeConstant(Datum::Boolean(matches))}}};
    for (const ColumnId id : OutputsOf(*plan))
      with_mark.columns.push_back({id, columns.Reference(id)});
    plan = MakePlan(std::move(with_mark), std::move(plan));
    return true;
  }

  PlanPtr& plan;
  Conditions& above;
  const PlanColumns& columns;
};

}  // namespace

void AddConjuncts(const ExprPtr& condition, Conditions& to) {
  CheckStack();
  if (condition->Calls("and")) {
    for (const ExprPtr& arg : condition->args) AddConjuncts(arg, to);
    return;
  }
  if (condition->is_constant() && condition->constant == Datum::Boolean(true)) return;
  if (condition->Calls("or") && condition->deterministic) {
    for (const ExprPtr& part : Conjuncts(condition->args[0])) {
      const auto has_part = [&](const ExprPtr& branch) {
        return std::ranges::any_of(Conjuncts(branch),
                                   [&](const ExprPtr& other) { return SameExpr(part, other); });
      };
      if (!part->can_fail && std::ranges::all_of(condition->args, has_part)) to.push_back(part);
    }
  }
  to.push_back(condition);
}

void PushDownConditions(PlanPtr& plan, const PlanColumns& columns) {
  ConditionPusher::Push(plan, {}, columns);
}

}  // namespace quern::internal
