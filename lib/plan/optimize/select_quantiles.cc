#include "plan/optimize/select_quantiles.h"

#include <algorithm>

#include "base/stack.h"
#include "column/list.h"
#include "exec/aggregation/exact_quantiles.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Turns calls that finish the list of all values into ones that pick from a list of quantiles.
class QuantileRewriter {
 public:
  explicit QuantileRewriter(ColumnId values) : values_(values) {}

  ExprPtr Rewritten(const ExprPtr& expr) {
    return Rewrite(expr, [&](const ExprPtr& part) -> ExprPtr {
      has_other_use_ |= IsValues(*part);
      const bool interpolates = part->Calls("$quantile_cont");
      if (!(interpolates || part->Calls("$quantile_disc")) || !IsValues(*part->args[0])) {
        return nullptr;
      }
      const ExprPtr& list = part->args[0];
      const Datum& fractions = part->args[1]->constant;
      if (fractions.type() == TypeId::kDouble)
        return Pick(list, {fractions.as<double>(), interpolates});

      std::vector<ExprPtr> picks;
      for (ListReader each(fractions.as<std::string_view>(), TypeId::kDouble); each.Next();) {
        picks.push_back(Pick(list, {each.Get<double>(), interpolates}));
      }
      if (picks.empty()) return nullptr;
      return MakeCall("case", {MakeCall("is_null", {list}), MakeConstant(Datum::Null(part->type)),
                               MakeCall("list_value", std::move(picks))});
    });
  }

  bool has_other_use() const { return has_other_use_; }
  const std::vector<Quantile>& quantiles() const { return quantiles_; }

 private:
  bool IsValues(const Expr& expr) const { return expr.is_column() && expr.column == values_; }

  ExprPtr Pick(const ExprPtr& list, Quantile quantile) {
    quantiles_.push_back(quantile);
    return MakeCall("list_extract", {list, MakeConstant(Datum::BigInt(std::ssize(quantiles_)))});
  }

  const ColumnId values_;
  std::vector<Quantile> quantiles_;
  bool has_other_use_ = false;
};

// `readers` are all the nodes that can see the column.
void SelectIn(AggregateNode::ComputedState& column, std::span<Plan* const> readers) {
  QuantileRewriter rewriter(column.id);
  std::vector<ExprPtr> rewritten;
  for (Plan* reader : readers) {
    ForEachExpr(*reader,
                [&](const ExprPtr& expr) { rewritten.push_back(rewriter.Rewritten(expr)); });
  }
  if (rewriter.has_other_use() || rewriter.quantiles().empty()) return;
  auto next = rewritten.begin();
  for (Plan* reader : readers) ForEachExpr(*reader, [&](ExprPtr& expr) { expr = *next++; });
  column.state = MakeQuantileState(std::move(column.state), rewriter.quantiles());
}

void SelectBelow(Plan& plan, std::vector<Plan*>& ancestors) {
  CheckStack();
  if (AggregateNode* aggregate = plan.As<AggregateNode>()) {
    // A projection or an aggregate hides the columns below it. A union, like the query's result,
    // passes them on without an expression to rewrite.
    const auto last_reader = std::find_if(ancestors.rbegin(), ancestors.rend(), [](Plan* above) {
      return above->As<ProjectNode>() != nullptr || above->As<AggregateNode>() != nullptr ||
             above->As<UnionNode>() != nullptr;
    });
    if (last_reader != ancestors.rend() && (*last_reader)->As<UnionNode>() == nullptr) {
      for (AggregateNode::ComputedState& column : aggregate->states) {
        if (!CanSelectQuantiles(column.state)) continue;
        SelectIn(column, {std::prev(last_reader.base()), ancestors.end()});
      }
    }
  }
  ancestors.push_back(&plan);
  for (const PlanPtr& input : plan.inputs) SelectBelow(*input, ancestors);
  ancestors.pop_back();
}

}  // namespace

void SelectQuantiles(Plan& root) {
  std::vector<Plan*> ancestors;
  SelectBelow(root, ancestors);
}

}  // namespace quern::internal
