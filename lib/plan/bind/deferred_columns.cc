#include "plan/bind/deferred_columns.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/bind/plan_walks.h"
#include "plan/bind/subquery.h"
#include "plan/fallible.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

bool SameOrderKey(const OrderKey& a, const OrderKey& b) {
  return a.descending == b.descending && a.nulls_first == b.nulls_first && SameExpr(a.expr, b.expr);
}

bool SameWindowCall(const WindowNode::Call& a, const WindowNode::Call& b) {
  const auto same_bound = [](const WindowFrame::Bound& x, const WindowFrame::Bound& y) {
    return x.edge == y.edge && x.offset == y.offset;
  };
  return a.function == b.function && a.ignore_nulls == b.ignore_nulls &&
         std::ranges::equal(a.args, b.args, SameExpr) && a.frame.unit == b.frame.unit &&
         a.frame.exclusion == b.frame.exclusion && same_bound(a.frame.start, b.frame.start) &&
         same_bound(a.frame.end, b.frame.end) &&
         (!a.state || !b.state || SameState(*a.state, *b.state));
}

void ForEachWindowExpr(WindowNode& window, absl::FunctionRef<void(ExprPtr&)> visit) {
  Plan plan = {std::move(window)};
  ForEachExpr(plan, visit);
  window = std::move(std::get<WindowNode>(plan.node));
}

std::string LabelOf(const Binding& binding, const State& state) {
  const bool of_column = state.args.size() == 1 && state.args[0]->is_column();
  return Concat(state.name, "(",
                of_column            ? binding.field(state.args[0]->column).name
                : state.args.empty() ? "*"
                                     : "...",
                ")");
}

}  // namespace

ExprPtr DeferredColumns::NeedState(Binding& binding, State state) {
  for (const auto& known : states) {
    if (SameState(known.state, state)) return binding.Reference(known.id);
  }
  binding.CountSteps(states.size() / 64);
  const ColumnId id = binding.AddColumn(LabelOf(binding, state), state.type());
  states.push_back({id, std::move(state)});
  return binding.Reference(id);
}

ExprPtr DeferredColumns::NeedWindow(Binding& binding, WindowNode window, Type type) {
  WindowNode::Call call = std::move(window.calls[0]);
  window.calls.clear();
  auto shared = std::ranges::find_if(windows, [&](const WindowNode& known) {
    return std::ranges::equal(known.partition_by, window.partition_by, SameExpr) &&
           std::ranges::equal(known.order_by, window.order_by, SameOrderKey);
  });
  if (shared == windows.end()) shared = windows.insert(shared, std::move(window));
  for (const WindowNode::Call& known : shared->calls) {
    if (SameWindowCall(known, call)) return binding.Reference(known.id);
  }
  binding.CountSteps((windows.size() + shared->calls.size()) / 64);
  call.id =
      binding.AddColumn(call.state ? LabelOf(binding, *call.state) : call.function + "()", type);
  return binding.Reference(shared->calls.emplace_back(std::move(call)).id);
}

bool DeferredColumns::IsNeededBy(const Expr& expr) const {
  return std::ranges::any_of(ColumnsOf(expr), [&](ColumnId id) {
    return subqueries.contains(id) || random_values.contains(id) ||
           std::ranges::count(unnests, id, &Computed::id) > 0;
  });
}

void DeferredColumns::AddToPlan(Binding& binding, Relation& relation, const ExprPtr& expr) {
  CheckStack();
  if (expr == nullptr || (subqueries.empty() && unnests.empty() && random_values.empty())) return;
  for (const ColumnId id : ColumnsOf(*expr)) {
    if (auto pending = subqueries.extract(id)) {
      AddToPlan(binding, relation, pending.mapped().test);
      JoinSubquery(binding, relation, id, std::move(pending.mapped()));
    } else if (auto random = random_values.extract(id)) {
      AddToPlan(binding, relation, random.mapped());
      relation.Extend(binding, {{id, random.mapped()}});
    } else if (std::ranges::find(unnests, id, &Computed::id) != unnests.end()) {
      UnnestNode unnest = {std::exchange(unnests, {})};
      for (const Computed& list : unnest.lists) AddToPlan(binding, relation, list.expr);
      relation.Push(std::move(unnest));
    }
  }
}

void DeferredColumns::AddWindowsToPlan(Binding& binding, Relation& relation) {
  for (WindowNode& window : std::exchange(windows, {})) {
    ForEachWindowExpr(window, [&](ExprPtr& expr) { AddToPlan(binding, relation, expr); });
    relation.Push(std::move(window));
  }
}

void DeferredColumns::Filter(Binding& binding, Relation& relation, const ExprPtr& condition) {
  if (subqueries.empty()) {
    AddToPlan(binding, relation, condition);
    relation.Filter(Conjuncts(condition));
    return;
  }
  // Plain conditions go first, so that subqueries are answered for fewer rows. One that may fail
  // stays behind the subqueries before it, which may be there to guard it.
  std::vector<ExprPtr> plain;
  std::vector<ExprPtr> later;
  for (ExprPtr& conjunct : Conjuncts(condition)) {
    const bool has_subquery = std::ranges::any_of(
        ColumnsOf(*conjunct), [&](ColumnId id) { return subqueries.contains(id); });
    const bool waits = has_subquery || (!later.empty() && MayFailOnData(*conjunct));
    if (!waits) AddToPlan(binding, relation, conjunct);
    (waits ? later : plain).push_back(std::move(conjunct));
  }
  relation.Filter(std::move(plain));

  std::vector<ExprPtr> rest;
  for (ExprPtr& conjunct : later) {
    const bool negated = conjunct->Calls("not");
    const ExprPtr& tested = negated ? conjunct->args[0] : conjunct;
    const auto found = tested->is_column() ? subqueries.find(tested->column) : subqueries.end();
    if (found == subqueries.end() || found->second.selected ||
        found->second.kind == sql::Subquery::Kind::kScalar ||
        (negated && found->second.kind == sql::Subquery::Kind::kAny)) {
      AddToPlan(binding, relation, conjunct);
      rest.push_back(std::move(conjunct));
      continue;
    }
    auto pending = subqueries.extract(found);
    AddToPlan(binding, relation, pending.mapped().test);
    JoinCorrelated(binding, relation,
                   {negated ? JoinKind::kAnti : JoinKind::kSemi, Conjuncts(pending.mapped().test)},
                   std::move(pending.mapped().rows));
  }
  relation.Filter(std::move(rest));
}

void DeferredColumns::DropUnused(std::vector<ExprPtr> users) {
  auto unused_subqueries = std::exchange(subqueries, {});
  auto unused_values = std::exchange(random_values, {});
  const auto add_user = [&](const ExprPtr& expr) { users.push_back(expr); };
  ForEachLateExpr(add_user);
  while (!users.empty() && !(unused_subqueries.empty() && unused_values.empty())) {
    const ExprPtr user = std::move(users.back());
    users.pop_back();
    if (user == nullptr) continue;
    for (const ColumnId id : ColumnsOf(*user)) {
      if (auto used = unused_subqueries.extract(id)) {
        add_user(used.mapped().test);
        ForEachExprBelow(*used.mapped().rows.plan, add_user);
        subqueries.insert(std::move(used));
      } else if (auto random = unused_values.extract(id)) {
        add_user(random.mapped());
        random_values.insert(std::move(random));
      }
    }
  }
}

void DeferredColumns::ForEachLateExpr(absl::FunctionRef<void(ExprPtr&)> visit) {
  for (WindowNode& window : windows) ForEachWindowExpr(window, visit);
  for (Computed& list : unnests) visit(list.expr);
  for (auto& [id, value] : random_values) visit(value);
  for (auto& [id, subquery] : subqueries) {
    if (subquery.test != nullptr) visit(subquery.test);
    ForEachExprBelow(*subquery.rows.plan, visit);
  }
}

}  // namespace quern::internal::bind
