#include "plan/bind/decorrelate.h"

#include <algorithm>
#include <limits>

#include "base/stack.h"
#include "plan/fallible.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

ExprPtr NotDistinct(ExprPtr a, ExprPtr b) {
  return MakeCall("not", {MakeCall("is_distinct", {std::move(a), std::move(b)})});
}

// Puts the node of `plan` on top of `rows`.
void Restack(PlanPtr plan, Relation& rows) {
  plan->inputs[0] = std::move(rows.plan);
  rows.plan = std::move(plan);
  rows.SetHeight(rows.height + 1);
}

}  // namespace

Decorrelator::Decorrelator(Binding& binding, Relation& outer, Plan& subquery, ColumnSet used)
    : binding_(binding), outer_(*outer.plan), used_(std::move(used)) {
  ForEachExprBelow(subquery, [&](const ExprPtr& expr) {
    may_fail_ = may_fail_ || MayFailOnText(*expr) || (MayFailOnData(*expr) && used_.UsedBy(*expr));
  });
  if (!IsRepeatable(subquery)) DrawForEachRow(outer, subquery);
}

// Makes each random call refer to the outer row's number, so that it is lifted like any reference.
void Decorrelator::DrawForEachRow(Relation& outer, Plan& subquery) {
  std::vector<ColumnId> ids = used_.ids();
  std::vector<ExprPtr> values;
  for (const ColumnId id : ids) values.push_back(binding_.Reference(id));
  const ExprPtr number = outer.NumberRows(binding_, std::move(values));
  repeat_number_ = ids.emplace_back(number->column);
  used_ = ColumnSet(std::move(ids));

  const auto first = [](std::span<const Vector> args, size_t, const Context&) { return args[0]; };
  ForEachExprBelow(subquery, [&](ExprPtr& expr) {
    expr = Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (!part->is_call() || part->function->deterministic) return nullptr;
      return MakeHostCall({.name = "for_each_row", .kernel = first, .can_fail = false}, part->type,
                          {part, number});
    });
  });
}

// Whether the domain may be taken from the node's first input instead. That has more values, which
// do no harm unless the subquery fails for them. Repeats that are numbered must all be there.
bool Decorrelator::DomainPassesThrough(const Plan& plan, const ColumnSet& columns) const {
  if (plan.inputs.empty() || std::holds_alternative<FilterNode>(plan.node)) return false;
  bool may_drop_rows = std::holds_alternative<UnnestNode>(plan.node);
  bool may_repeat_rows = may_drop_rows || std::holds_alternative<ExpandNode>(plan.node);
  if (const auto* join = std::get_if<JoinNode>(&plan.node)) {
    if (KeepsUnmatchedRight(join->kind)) return false;
    may_drop_rows = !KeepsAllLeft(join->kind);
    may_repeat_rows = join->kind == JoinKind::kInner || join->kind == JoinKind::kLeft;
  }
  if ((may_drop_rows && may_fail_) || (may_repeat_rows && repeat_number_)) return false;
  return std::ranges::includes(ColumnSet(OutputsOf(*plan.inputs[0])).ids(), columns.ids());
}

Decorrelator::Lifted Decorrelator::Domain() {
  std::vector<ColumnId> ids = used_.ids();
  if (repeat_number_) std::erase(ids, *repeat_number_);
  const ColumnSet values(ids);
  // Copy no more of the outer query than is needed to compute the domain.
  const Plan* source = &outer_;
  while (DomainPassesThrough(*source, values)) source = source->inputs[0].get();
  Lifted lifted = {{CopyPlan(binding_, *source, ids)}};
  if (!IsRepeatable(*lifted.rows.plan)) {
    Fail(ErrorCode::kUnsupported,
         "this subquery refers to rows that are made at random; keep them in a table first");
  }
  lifted.rows.SetHeight(HeightOf(*source));
  std::vector<ExprPtr> copies;
  for (const ColumnId id : ids) copies.push_back(binding_.Reference(id));
  // The number is the newest column, and so the last of `used_`.
  if (repeat_number_) copies.push_back(lifted.rows.NumberRows(binding_, copies));
  AggregateNode distinct;
  std::vector<Computed> domain;
  for (size_t i = 0; i < copies.size(); ++i) {
    distinct.keys.push_back(binding_.Compute(copies[i]));
    domain.push_back({used_.ids()[i], binding_.Reference(distinct.keys.back().id)});
  }
  lifted.rows.Push(std::move(distinct));
  SetDomain(lifted, std::move(domain));
  return lifted;
}

void Decorrelator::SetDomain(Lifted& lifted, std::vector<Computed> domain) const {
  lifted.domain = std::move(domain);
  lifted.conditions.clear();
  for (const auto& [outer, inner] : lifted.domain) {
    lifted.conditions.push_back(NotDistinct(binding_.Reference(outer), inner));
  }
}

// Afterwards the conditions are just the domain's equalities.
void Decorrelator::JoinDomain(Lifted& lifted) {
  if (!lifted.domain.empty() && lifted.conditions.size() == lifted.domain.size()) return;
  Lifted domain = lifted.domain.empty() ? Domain() : Lifted{.domain = lifted.domain};
  std::vector<ExprPtr> conditions;
  for (const ExprPtr& condition : std::span(lifted.conditions).subspan(lifted.domain.size())) {
    conditions.push_back(Substitute(condition, domain.domain));
  }
  if (lifted.domain.empty()) {
    lifted.rows.PushJoin({JoinKind::kInner, std::move(conditions)}, std::move(domain.rows));
  } else {
    lifted.rows.Filter(std::move(conditions));
  }
  SetDomain(lifted, std::move(domain.domain));
}

// Null unless the condition equates an expression of outer columns with one of others.
ExprPtr Decorrelator::InnerSide(const Expr& condition) const {
  const bool null_safe = condition.Calls("not") && condition.args[0]->Calls("is_distinct");
  if ((!null_safe && !condition.Calls("=")) || !IsDeterministic(condition)) return nullptr;
  const std::vector<ExprPtr>& sides = null_safe ? condition.args[0]->args : condition.args;
  for (const size_t i : {0, 1}) {
    if (!used_.UsedBy(*sides[i]) && used_.Covers(*sides[1 - i])) return sides[i];
  }
  return nullptr;
}

std::vector<ExprPtr> Decorrelator::PartitionKeys(Lifted& lifted) {
  if (std::ranges::any_of(lifted.conditions, [&](const ExprPtr& condition) {
        return !IsDeterministic(*condition) ||
               (!used_.Covers(*condition) && InnerSide(*condition) == nullptr);
      })) {
    JoinDomain(lifted);
  }
  std::vector<ExprPtr> keys;
  for (const ExprPtr& condition : lifted.conditions) {
    if (!used_.Covers(*condition)) keys.push_back(InnerSide(*condition));
  }
  return keys;
}

bool Decorrelator::UsesOuter(Plan& node) const {
  bool uses = false;
  ForEachExpr(node, [&](const ExprPtr& expr) { uses |= used_.UsedBy(*expr); });
  return uses;
}

// Once conditions are lifted past a node, it sees rows that they would have removed. If it may fail
// for those, they must be applied first, which takes the domain.
bool Decorrelator::NeedsConditionsFirst(Plan& node, const Lifted& input) const {
  bool may_fail = false;
  ForEachExpr(node, [&](const ExprPtr& expr) { may_fail |= MayFailOnText(*expr); });
  return may_fail && !input.conditions.empty() && IsRepeatable(outer_);
}

// Lifts the conditions that use outer columns.
void Decorrelator::Sift(std::vector<ExprPtr>& conditions, Lifted& lifted) const {
  std::erase_if(conditions, [&](const ExprPtr& condition) {
    if (!used_.UsedBy(*condition)) return false;
    lifted.conditions.push_back(condition);
    return true;
  });
}

// Lifts the one input, and frees the node's own expressions.
Decorrelator::Lifted Decorrelator::LiftInput(Plan& plan) {
  Lifted lifted = Lift(std::move(plan.inputs[0]));
  if (UsesOuter(plan) || NeedsConditionsFirst(plan, lifted)) {
    JoinDomain(lifted);
    ForEachExpr(plan, [&](ExprPtr& expr) { expr = Substitute(expr, lifted.domain); });
  }
  return lifted;
}

Decorrelator::Lifted Decorrelator::LiftProject(PlanPtr plan) {
  Lifted lifted = LiftInput(*plan);
  const ColumnSet given(OutputsOf(*plan));
  const ColumnSet available(OutputsOf(*lifted.rows.plan));
  std::vector<ColumnId> needed;
  for (const ExprPtr& condition : lifted.conditions) {
    ForEachColumn(*condition, [&](ColumnId id) {
      if (available.Has(id) && !given.Has(id)) needed.push_back(id);
    });
  }
  const ColumnSet passed(std::move(needed));
  for (const ColumnId id : passed.ids()) {
    plan->As<ProjectNode>()->columns.push_back({id, binding_.Reference(id)});
  }
  Restack(std::move(plan), lifted.rows);
  return lifted;
}

Decorrelator::Lifted Decorrelator::LiftAggregate(PlanPtr plan) {
  Lifted lifted = LiftInput(*plan);
  std::vector<Computed> added;
  for (ExprPtr& key : PartitionKeys(lifted)) added.push_back(binding_.Compute(std::move(key)));
  const auto as_key = [&](const ExprPtr& expr) -> ExprPtr {
    for (const Computed& key : added) {
      if (SameExpr(key.expr, expr)) return binding_.Reference(key.id);
    }
    return nullptr;
  };
  for (ExprPtr& condition : lifted.conditions) condition = Rewrite(condition, as_key);
  for (Computed& column : lifted.domain) column.expr = as_key(column.expr);
  std::vector<Computed>& keys = plan->As<AggregateNode>()->keys;
  keys.insert(keys.end(), added.begin(), added.end());
  Restack(std::move(plan), lifted.rows);
  return lifted;
}

Decorrelator::Lifted Decorrelator::LiftTotals(PlanPtr aggregate, std::vector<Computed>& states) {
  for (auto& [id, state] : aggregate->As<AggregateNode>()->states) {
    const ColumnId joined = binding_.AddColumn(binding_.field(id).name, state.type());
    // Any other state is NULL when it has seen no rows.
    ExprPtr value = binding_.Reference(joined);
    if (state.name == "count") value = MakeCall("coalesce", {value, BigIntConstant(0)});
    states.push_back({std::exchange(id, joined), std::move(value)});
  }
  return LiftAggregate(std::move(aggregate));
}

Decorrelator::Lifted Decorrelator::LiftLimit(PlanPtr plan) {
  const LimitNode limit = *plan->As<LimitNode>();
  Plan& input = *plan->inputs[0];
  SortNode* sort = input.As<SortNode>();
  Lifted lifted = LiftInput(sort != nullptr ? input : *plan);
  std::vector<ExprPtr> keys = PartitionKeys(lifted);
  const ExprPtr number = lifted.rows.NumberRows(
      binding_, std::move(keys), sort != nullptr ? sort->keys : std::vector<OrderKey>());
  const auto row = [](uint64_t n) {
    return BigIntConstant(
        static_cast<int64_t>(std::min<uint64_t>(n, std::numeric_limits<int64_t>::max())));
  };
  std::vector<ExprPtr> wanted = {MakeCall(">", {number, row(limit.offset)})};
  if (limit.limit) wanted.push_back(MakeCall("<=", {number, row(limit.offset + *limit.limit)}));
  lifted.rows.Filter(std::move(wanted));
  return lifted;
}

Decorrelator::Lifted Decorrelator::LiftJoin(PlanPtr plan) {
  const bool uses_outer = UsesOuter(*plan);
  JoinNode join = std::move(*plan->As<JoinNode>());
  Lifted kept = Lift(std::move(plan->inputs[0]));
  Lifted other = Lift(std::move(plan->inputs[1]));
  if (join.kind == JoinKind::kRight) {
    std::swap(kept, other);
    join.kind = JoinKind::kLeft;
  }
  if (join.kind == JoinKind::kFull) {
    Fail(ErrorCode::kUnsupported, "a FULL JOIN in a subquery cannot refer to the query around it");
  }
  join.conditions.insert(join.conditions.end(), other.conditions.begin(), other.conditions.end());
  if (join.kind == JoinKind::kInner) {
    Sift(join.conditions, kept);
  } else if (uses_outer || !other.conditions.empty()) {
    JoinDomain(kept);
    for (ExprPtr& condition : join.conditions) condition = Substitute(condition, kept.domain);
    if (join.mark_test != nullptr) join.mark_test = Substitute(join.mark_test, kept.domain);
  }
  kept.rows.PushJoin(std::move(join), std::move(other.rows));
  return kept;
}

Decorrelator::Lifted Decorrelator::LiftUnion(PlanPtr plan) {
  UnionNode& node = *plan->As<UnionNode>();
  Lifted all;
  for (size_t i = 0; i < plan->inputs.size(); ++i) {
    Lifted input = Lift(std::move(plan->inputs[i]));
    JoinDomain(input);
    for (const Computed& column : input.domain) node.from[i].push_back(column.expr->column);
    plan->inputs[i] = std::move(input.rows.plan);
    all.rows.SetHeight(std::max(all.rows.height, input.rows.height + 1));
  }
  std::vector<Computed> domain;
  for (const ColumnId outer : used_.ids()) {
    node.ids.push_back(binding_.Compute(binding_.Reference(outer)).id);
    domain.push_back({outer, binding_.Reference(node.ids.back())});
  }
  all.rows.plan = std::move(plan);
  SetDomain(all, std::move(domain));
  return all;
}

Decorrelator::Lifted Decorrelator::Lift(PlanPtr plan) {
  CheckStack();
  if (UsedColumns(*plan, used_).empty()) {
    const int height = HeightOf(*plan);
    return {{.plan = std::move(plan), .height = height}};
  }
  if (plan->As<ProjectNode>() != nullptr) return LiftProject(std::move(plan));
  if (plan->As<LimitNode>() != nullptr) return LiftLimit(std::move(plan));
  if (plan->As<JoinNode>() != nullptr) return LiftJoin(std::move(plan));
  if (plan->As<UnionNode>() != nullptr) return LiftUnion(std::move(plan));
  if (FilterNode* filter = plan->As<FilterNode>()) {
    Lifted lifted = Lift(std::move(plan->inputs[0]));
    Sift(filter->conditions, lifted);
    if (NeedsConditionsFirst(*plan, lifted)) JoinDomain(lifted);
    lifted.rows.Filter(std::move(filter->conditions));
    return lifted;
  }
  if (const AggregateNode* aggregate = plan->As<AggregateNode>()) {
    if (!aggregate->keys.empty()) return LiftAggregate(std::move(plan));
    std::vector<Computed> states;
    Lifted groups = LiftTotals(std::move(plan), states);
    Lifted domain = Domain();
    for (ExprPtr& condition : groups.conditions) condition = Substitute(condition, domain.domain);
    domain.rows.PushJoin({JoinKind::kLeft, std::move(groups.conditions)}, std::move(groups.rows));
    domain.rows.Extend(binding_, std::move(states));
    return domain;
  }
  Lifted lifted = LiftInput(*plan);
  if (WindowNode* window = plan->As<WindowNode>()) {
    for (ExprPtr& key : PartitionKeys(lifted)) window->partition_by.push_back(std::move(key));
  }
  Restack(std::move(plan), lifted.rows);
  return lifted;
}

}  // namespace quern::internal::bind
