#include "plan/optimize/push_down.h"

#include <array>

#include "plan/optimize/column_set.h"
#include "plan/optimize/projections.h"

namespace quern::internal {
namespace {

using Conditions = std::vector<ExprPtr>;

bool IsNullWithout(const Expr& expr, const ColumnSet& columns) {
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
  const auto rejects = [&](const ExprPtr& part) { return RejectsNulls(part, columns); };
  if (condition->Calls("and")) return std::ranges::any_of(condition->args, rejects);
  if (condition->Calls("or")) return std::ranges::all_of(condition->args, rejects);
  if (condition->Calls("not") && condition->args[0]->Calls("is_null")) {
    return IsNullWithout(*condition->args[0]->args[0], columns);
  }
  return IsNullWithout(*condition, columns);
}

// Moves the conditions for which `test` holds to the end of `to`.
template <typename Test>
void MoveConditions(Conditions& from, Conditions& to, Test test) {
  std::erase_if(from, [&](const ExprPtr& condition) {
    const bool moves = condition->deterministic && test(*condition);
    if (moves) to.push_back(condition);
    return moves;
  });
}

void MoveCovered(Conditions& from, Conditions& to, const ColumnSet& columns) {
  MoveConditions(from, to, [&](const Expr& condition) { return columns.Covers(condition); });
}

// Adds the conjuncts of `condition`. Those that every branch of an OR has are taken out of it,
// since they are often a join's keys.
void AddConjuncts(const ExprPtr& condition, Conditions& to) {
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

// Visits one node. What it leaves in `above` must be checked on the node's output.
struct ConditionPusher {
  static void Push(PlanPtr& plan, Conditions conditions, const PlanColumns& columns) {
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

  void PassCovered(const ColumnSet& covered) const {
    Conditions below;
    MoveCovered(above, below, covered);
    Into(0, std::move(below));
  }

  void PassThrough(std::span<const Computed> computed) const {
    Conditions passing;
    if (!above.empty() && !computed.empty()) {
      const ColumnSet covered(computed);
      MoveConditions(above, passing, [&](const Expr& condition) {
        return covered.Covers(condition) && CanSubstitute(condition, computed);
      });
    }
    Conditions below;
    for (const ExprPtr& condition : passing) AddConjuncts(Substitute(condition, computed), below);
    Into(0, std::move(below));
  }

  void operator()(TableNode& node) const {
    MoveConditions(above, node.conditions, [](const Expr&) { return true; });
  }
  void operator()(ProjectNode& node) const { PassThrough(node.columns); }
  void operator()(AggregateNode& node) const { PassThrough(node.keys); }
  void operator()(SortNode& /*node*/) const { Into(0, std::exchange(above, {})); }
  void operator()(UnnestNode& /*node*/) const { PassCovered(ColumnSet(*plan->inputs[0])); }

  void operator()(WindowNode& node) const {
    std::vector<ColumnId> keys;
    for (const ExprPtr& key : node.partition_by) {
      if (key->is_column()) keys.push_back(key->column);
    }
    PassCovered(ColumnSet(std::move(keys)));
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
    if (node.kind == JoinKind::kInner) MoveConditions(above, own, [](const Expr&) { return true; });

    Conditions to_left;
    Conditions to_right;
    if (!KeepsUnmatchedLeft(node.kind)) MoveCovered(own, to_left, left);
    if (!KeepsUnmatchedRight(node.kind)) MoveCovered(own, to_right, right);
    if (!KeepsUnmatchedRight(node.kind)) MoveCovered(above, to_left, left);
    if (node.kind == JoinKind::kRight) MoveCovered(above, to_right, right);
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

void PushDownConditions(PlanPtr& plan, const PlanColumns& columns) {
  ConditionPusher::Push(plan, {}, columns);
}

}  // namespace quern::internal
