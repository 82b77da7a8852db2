#include "plan/optimize/prune.h"

#include "base/stack.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Goes down from the root, so all who might use a node's columns are seen before the node is.
class ColumnPruner {
 public:
  void Use(ColumnId id) {
    if (id >= used_.size()) used_.resize(2 * size_t{id} + 64);
    used_[id] = 1;
  }

  void Prune(PlanPtr& plan) {
    CheckStack();
    while (DropUnusedAndSayIfIdle(*plan)) plan = std::move(plan->inputs[0]);
    ForEachExpr(*plan,
                [&](const ExprPtr& expr) { ForEachColumn(*expr, [&](ColumnId id) { Use(id); }); });
    if (TableNode* table = plan->As<TableNode>()) DropUnused(table->columns);
    for (PlanPtr& input : plan->inputs) Prune(input);
  }

 private:
  bool IsUsed(ColumnId id) const { return id < used_.size() && used_[id] != 0; }

  template <typename Column>
  void DropUnused(std::vector<Column>& columns) const {
    std::erase_if(columns, [&](const Column& column) { return !IsUsed(column.id); });
  }

  // A node is idle if its first input can stand in for it.
  bool DropUnusedAndSayIfIdle(Plan& plan) {
    if (SourceNode* source = plan.As<SourceNode>()) DropUnused(source->columns);
    if (ProjectNode* project = plan.As<ProjectNode>()) DropUnused(project->columns);
    if (AggregateNode* aggregate = plan.As<AggregateNode>()) DropUnused(aggregate->states);
    if (UnionNode* all = plan.As<UnionNode>()) PruneUnion(*all);
    if (WindowNode* window = plan.As<WindowNode>()) {
      DropUnused(window->calls);
      return window->calls.empty();
    }
    const JoinNode* join = plan.As<JoinNode>();
    return join != nullptr && join->kind == JoinKind::kMark && !IsUsed(join->mark);
  }

  void PruneUnion(UnionNode& node) {
    for (std::vector<ColumnId>& from : node.from) {
      std::vector<ColumnId> kept;
      for (size_t c = 0; c < node.ids.size(); ++c) {
        if (IsUsed(node.ids[c])) kept.push_back(from[c]);
      }
      from = std::move(kept);
    }
    std::erase_if(node.ids, [&](ColumnId id) { return !IsUsed(id); });
    for (const std::vector<ColumnId>& from : node.from) {
      for (const ColumnId id : from) Use(id);
    }
  }

  std::vector<uint8_t> used_;
};

}  // namespace

void PruneColumns(Query& query) {
  ColumnPruner pruner;
  for (const ColumnId id : query.outputs) pruner.Use(id);
  pruner.Prune(query.root);
}

}  // namespace quern::internal
