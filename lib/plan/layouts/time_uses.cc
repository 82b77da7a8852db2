#include "plan/layouts/time_uses.h"

#include <algorithm>

#include "plan/layouts/conditions.h"
#include "plan/layouts/monotonicity.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Follows some columns that hold a time up through a plan.
class TimeUseFinder {
 public:
  explicit TimeUseFinder(std::vector<Computed> columns) : followed_(std::move(columns)) {}

  void Visit(Plan& plan) {
    if (const ProjectNode* project = plan.As<ProjectNode>()) {
      for (const auto& [id, expr] : project->columns) {
        ReadsOneFollowed(*expr) ? followed_.push_back({id, OfTime(expr)}) : AddUses(expr);
      }
    } else if (const UnionNode* all = plan.As<UnionNode>()) {
      for (const std::vector<ColumnId>& from : all->from) {
        for (size_t i = 0; i < from.size(); ++i) PassOn(from[i], all->ids[i]);
      }
    } else if (const AggregateNode* aggregate = plan.As<AggregateNode>()) {
      for (const Computed& key : aggregate->keys) AddUses(key.expr);
      for (const auto& [id, state] : aggregate->states) VisitState(id, state);
    } else {
      ForEachExpr(plan, [&](const ExprPtr& expr) { AddUses(expr); });
    }
  }

  std::vector<ExprPtr> Finish(std::span<const ColumnId> outputs) && {
    for (const auto& [id, of_time] : followed_) {
      if (std::ranges::count(outputs, id) > 0) uses_.push_back(of_time);
    }
    return std::move(uses_);
  }

 private:
  ExprPtr Followed(ColumnId id) const {
    const auto found = std::ranges::find(followed_, id, &Computed::id);
    return found != followed_.end() ? found->expr : nullptr;
  }

  bool ReadsOneFollowed(const Expr& expr) const {
    const std::vector<ColumnId> columns = ColumnsOf(expr);
    return columns.size() == 1 && Followed(columns[0]) != nullptr;
  }

  ExprPtr OfTime(const ExprPtr& expr) const { return Substitute(expr, followed_); }

  // Only the time itself is followed into a column that has other sources too.
  void PassOn(ColumnId from, ColumnId to) {
    const ExprPtr of_time = Followed(from);
    if (of_time == nullptr) return;
    of_time->is_column() ? followed_.push_back({to, of_time}) : uses_.push_back(of_time);
  }

  void VisitState(ColumnId id, const State& state) {
    // The first of some times lies in the first of their buckets.
    const bool is_extreme = state.name == "min" || state.name == "max";
    const bool counts = state.name == "count" && !state.distinct;
    for (const ExprPtr& arg : state.args) {
      const ExprPtr of_time = arg->is_column() ? Followed(arg->column) : nullptr;
      if (of_time != nullptr && is_extreme) {
        PassOn(arg->column, id);
      } else if (of_time == nullptr || !of_time->is_column() || !counts) {
        AddUses(arg);
      }
    }
    AddUses(state.filter);
    AddUses(state.weight);
  }

  // The largest parts of `expr` that read just one followed column.
  void AddUses(ExprPtr expr) {
    if (expr == nullptr) return;
    for (const Computed& column : followed_) expr = CoarsenTime(expr, column.id);
    Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      if (!ReadsOneFollowed(*part)) return nullptr;
      uses_.push_back(OfTime(part));
      return part;
    });
  }

  std::vector<Computed> followed_;  // Each as an expression of the table's time column.
  std::vector<ExprPtr> uses_;
};

std::optional<std::vector<ExprPtr>> UsesOfState(std::string_view name, std::span<Plan* const> path,
                                                std::span<const ColumnId> outputs) {
  const TableNode& node = *path.back()->inputs[0]->As<TableNode>();
  std::vector<Computed> columns;
  for (const auto& [id, state] : path.back()->As<AggregateNode>()->states) {
    if (state.name != name || !IsTime(state.type())) continue;
    const ExprPtr value = InStoredIds(node, MoveCaseToFilter(state).args[0]);
    if (value->is_column() && value->column == node.table->time->id) columns.push_back({id, value});
  }
  if (columns.empty()) return std::nullopt;
  TimeUseFinder finder(std::move(columns));
  for (size_t i = path.size() - 1; i-- > 0;) finder.Visit(*path[i]);
  return std::move(finder).Finish(outputs);
}

}  // namespace

TimeUses FindTimeUses(std::span<Plan* const> path, std::span<const ColumnId> outputs) {
  const Table& table = *path.back()->inputs[0]->As<TableNode>()->table;
  if (!table.time || table.rollups.empty()) return {};
  return {UsesOfState("min", path, outputs), UsesOfState("max", path, outputs)};
}

}  // namespace quern::internal
