#include "plan/bind/plan_walks.h"

#include <algorithm>
#include <unordered_map>

#include "base/stack.h"
#include "plan/traverse.h"

namespace quern::internal::bind {
namespace {

class PlanCopier {
 public:
  explicit PlanCopier(Binding& binding) : binding_(binding) {}

  PlanPtr Copy(const Plan& plan) {
    CheckStack();
    binding_.CountSteps(64);
    auto copy = std::make_unique<Plan>(Plan{plan.node});
    for (const PlanPtr& input : plan.inputs) copy->inputs.push_back(Copy(*input));
    ForEachExpr(*copy, [&](ExprPtr& expr) {
      binding_.CountSteps(expr->nodes);
      expr = RenumberColumns(expr, [&](ColumnId id) { return Counterpart(id); });
    });
    std::visit([&](auto& node) { Renew(node); }, copy->node);
    return copy;
  }

  // A column from outside of the plan is its own counterpart.
  ColumnId Counterpart(ColumnId id) const {
    const auto found = counterparts_.find(id);
    return found == counterparts_.end() ? id : found->second;
  }

 private:
  void Renew(ColumnId& id) {
    const auto [entry, is_new] = counterparts_.try_emplace(id);
    if (is_new)
      entry->second = binding_.AddColumn(binding_.field(id).name, binding_.field(id).type);
    id = entry->second;
  }
  template <typename Item>
  void RenewEach(std::vector<Item>& items) {
    for (Item& item : items) Renew(item.id);
  }

  void Renew(TableNode& node) { RenewEach(node.columns); }
  void Renew(SourceNode& node) { RenewEach(node.columns); }
  void Renew(ProjectNode& node) { RenewEach(node.columns); }
  void Renew(WindowNode& node) { RenewEach(node.calls); }
  void Renew(UnnestNode& node) { RenewEach(node.lists); }
  void Renew(AggregateNode& node) {
    RenewEach(node.keys);
    RenewEach(node.states);
  }
  void Renew(ExpandNode& node) {
    RenewEach(node.keys);
    Renew(node.set_number);
  }
  void Renew(JoinNode& node) {
    if (node.kind == JoinKind::kMark) Renew(node.mark);
  }
  void Renew(UnionNode& node) {
    for (ColumnId& id : node.ids) Renew(id);
    for (std::vector<ColumnId>& from : node.from) {
      for (ColumnId& id : from) id = Counterpart(id);
    }
  }
  // The other nodes of a bound plan make no columns.
  template <typename Node>
  void Renew(Node& /*node*/) {}

  Binding& binding_;
  std::unordered_map<ColumnId, ColumnId> counterparts_;
};

}  // namespace

ColumnSet::ColumnSet(std::vector<ColumnId> ids) : ids_(std::move(ids)) {
  std::ranges::sort(ids_);
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
}

bool ColumnSet::Has(ColumnId id) const { return std::ranges::binary_search(ids_, id); }

bool ColumnSet::UsedBy(const Expr& expr) const {
  bool used = false;
  ForEachColumn(expr, [&](ColumnId id) { used |= Has(id); });
  return used;
}

bool ColumnSet::Covers(const Expr& expr) const {
  bool covered = true;
  ForEachColumn(expr, [&](ColumnId id) { covered &= Has(id); });
  return covered;
}

void ForEachExprBelow(Plan& plan, absl::FunctionRef<void(ExprPtr&)> visit) {
  CheckStack();
  ForEachExpr(plan, visit);
  for (const PlanPtr& input : plan.inputs) ForEachExprBelow(*input, visit);
}

int HeightOf(const Plan& plan) {
  CheckStack();
  int below = 0;
  for (const PlanPtr& input : plan.inputs) below = std::max(below, HeightOf(*input));
  return below + 1;
}

bool IsRepeatable(Plan& plan) {
  bool repeatable = true;
  ForEachExprBelow(plan, [&](const ExprPtr& expr) { repeatable &= IsDeterministic(*expr); });
  return repeatable;
}

ColumnSet UsedColumns(Plan& plan, const ColumnSet& candidates) {
  std::vector<ColumnId> used;
  ForEachExprBelow(plan, [&](const ExprPtr& expr) {
    ForEachColumn(*expr, [&](ColumnId id) {
      if (candidates.Has(id)) used.push_back(id);
    });
  });
  return ColumnSet(std::move(used));
}

PlanPtr CopyPlan(Binding& binding, const Plan& plan, std::span<ColumnId> ids) {
  PlanCopier copier(binding);
  PlanPtr copy = copier.Copy(plan);
  for (ColumnId& id : ids) id = copier.Counterpart(id);
  return copy;
}

}  // namespace quern::internal::bind
