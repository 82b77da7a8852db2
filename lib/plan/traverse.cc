#include "plan/traverse.h"

#include <algorithm>

#include "base/stack.h"

namespace quern::internal {
namespace {

template <typename Columns>
void AppendIds(const Columns& columns, std::vector<ColumnId>& ids) {
  for (const auto& column : columns) ids.push_back(column.id);
}

struct OutputLister {
  void Input(size_t i) {
    CheckStack();
    std::visit(OutputLister{*plan.inputs[i], ids}, plan.inputs[i]->node);
  }

  void operator()(const TableNode& node) { AppendIds(node.columns, ids); }
  void operator()(const SourceNode& node) { AppendIds(node.columns, ids); }
  void operator()(const ProjectNode& node) { AppendIds(node.columns, ids); }
  void operator()(const ScanNode& node) { ids.insert(ids.end(), node.ids.begin(), node.ids.end()); }
  void operator()(const UnionNode& node) {
    ids.insert(ids.end(), node.ids.begin(), node.ids.end());
  }
  void operator()(const FilterNode& /*node*/) { Input(0); }
  void operator()(const SortNode& /*node*/) { Input(0); }
  void operator()(const LimitNode& /*node*/) { Input(0); }
  void operator()(const AggregateNode& node) {
    AppendIds(node.keys, ids);
    AppendIds(node.states, ids);
  }
  void operator()(const JoinNode& node) {
    Input(0);
    if (node.kind == JoinKind::kMark) {
      ids.push_back(node.mark);
    } else if (node.kind != JoinKind::kSemi && node.kind != JoinKind::kAnti) {
      Input(1);
    }
  }
  void operator()(const WindowNode& node) {
    Input(0);
    AppendIds(node.calls, ids);
  }
  void operator()(const UnnestNode& node) {
    Input(0);
    AppendIds(node.lists, ids);
  }
  void operator()(const ExpandNode& node) {
    Input(0);
    AppendIds(node.keys, ids);
    ids.push_back(node.set_number);
  }

  const Plan& plan;
  std::vector<ColumnId>& ids;
};

struct ExprLister {
  void Each(ExprPtr& expr) const {
    if (expr != nullptr) visit(expr);
  }
  void Each(Computed& column) const { Each(column.expr); }
  void Each(Rollup::Element& element) const { Each(element.list); }
  void Each(OrderKey& key) const { Each(key.expr); }
  void Each(AggregateNode::ComputedState& column) const { Each(column.state); }
  void Each(State& state) const { All(state.args, state.filter, state.weight); }
  void Each(WindowNode::Call& call) const {
    Each(call.args);
    if (call.state) Each(*call.state);
  }
  template <typename Item>
  void Each(std::vector<Item>& items) const {
    for (Item& item : items) Each(item);
  }
  template <typename... Parts>
  void All(Parts&... parts) const {
    (Each(parts), ...);
  }

  void operator()(TableNode& node) const { All(node.conditions, node.unnest); }
  void operator()(FilterNode& node) const { All(node.conditions); }
  void operator()(ProjectNode& node) const { All(node.columns); }
  void operator()(AggregateNode& node) const { All(node.keys, node.states); }
  void operator()(SortNode& node) const { All(node.keys); }
  void operator()(JoinNode& node) const { All(node.conditions, node.mark_test); }
  void operator()(WindowNode& node) const { All(node.partition_by, node.order_by, node.calls); }
  void operator()(UnnestNode& node) const { All(node.lists); }
  void operator()(ExpandNode& node) const { All(node.keys); }
  void operator()(ScanNode& /*node*/) const {}
  void operator()(SourceNode& /*node*/) const {}
  void operator()(LimitNode& /*node*/) const {}
  void operator()(UnionNode& /*node*/) const {}

  absl::FunctionRef<void(ExprPtr&)> visit;
};

}  // namespace

std::vector<ColumnId> OutputsOf(const Plan& plan) {
  std::vector<ColumnId> ids;
  std::visit(OutputLister{plan, ids}, plan.node);
  return ids;
}

bool HasJoins(const Plan& plan) {
  CheckStack();
  return std::holds_alternative<JoinNode>(plan.node) ||
         std::ranges::any_of(plan.inputs, [](const PlanPtr& input) { return HasJoins(*input); });
}

PlanPtr ClonePlan(const Plan& plan) {
  CheckStack();
  auto copy = std::make_unique<Plan>(Plan{plan.node});
  for (const PlanPtr& input : plan.inputs) copy->inputs.push_back(ClonePlan(*input));
  return copy;
}

bool IsDeterministicNode(Plan& plan) {
  bool all = true;
  ForEachExpr(plan, [&](const ExprPtr& expr) { all = all && expr->deterministic; });
  return all;
}

void ForEachExpr(Plan& plan, absl::FunctionRef<void(ExprPtr&)> visit) {
  std::visit(ExprLister{visit}, plan.node);
}

void ForEachColumn(const Expr& expr, absl::FunctionRef<void(ColumnId)> visit) {
  if (expr.is_column()) return visit(expr.column);
  CheckStack();
  for (const ExprPtr& arg : expr.args) ForEachColumn(*arg, visit);
}

bool CallsHost(const Expr& expr) {
  if (!expr.is_call()) return false;
  CheckStack();
  return expr.function->from_host ||
         std::ranges::any_of(expr.args, [](const ExprPtr& arg) { return CallsHost(*arg); });
}

ExprPtr Substitute(const ExprPtr& expr, std::span<const Computed> columns) {
  return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
    if (!part->is_column()) return nullptr;
    for (const Computed& column : columns) {
      if (column.id == part->column) return column.expr;
    }
    return part;
  });
}

}  // namespace quern::internal
