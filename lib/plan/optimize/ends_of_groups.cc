#include "plan/optimize/ends_of_groups.h"

#include <algorithm>

#include "base/stack.h"
#include "function/value_ranges.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// DISTINCT ON (k) is written with ORDER BY k first, which orders nothing within a partition.
void DropOrderByPartitionKeys(WindowNode& window) {
  const auto is_partition_key = [&](const ExprPtr& expr) {
    return expr->deterministic && std::ranges::any_of(window.partition_by, [&](const ExprPtr& key) {
             return SameExpr(key, expr);
           });
  };
  while (window.order_by.size() > 1 && is_partition_key(window.order_by[0].expr)) {
    window.order_by.erase(window.order_by.begin());
  }
}

// Gathers what a node asks of the scan below it, in terms of stored columns.
class EndsOfScan {
 public:
  explicit EndsOfScan(ScanNode& scan) : scan_(scan) {
    for (size_t i = 0; i < scan.ids.size(); ++i) {
      scanned_.push_back({scan.ids[i], scan.spec.outputs[i]});
    }
  }

  void GroupBy(const ExprPtr& key) {
    const ExprPtr stored = Substitute(key, scanned_);
    is_possible_ &= stored->deterministic;
    std::ranges::copy(ColumnsOf(*stored), std::back_inserter(ends_.keys));
  }

  void NeedEnd(const ExprPtr& order, bool last, size_t rows) {
    ExprPtr stored = Substitute(order, scanned_);
    if (stored->Calls("$order_key") && stored->args[1]->is_constant()) {
      last ^= stored->args[1]->constant.as<int64_t>() != 0;
      stored = stored->args[0];
    }
    is_possible_ &= stored->is_column() && order_.value_or(stored->column) == stored->column;
    order_ = stored->column;
    (last ? ends_.last : ends_.first) = rows;
  }

  // Rows for which `value` is NULL do not count.
  void SkipNullsOf(const ExprPtr& value) {
    const ExprPtr stored = Substitute(value, scanned_);
    if (stored->is_column()) ends_.not_null.push_back(stored->column);
    is_possible_ &= stored->is_column() || stored->Calls("list_value");
  }

  void Apply() {
    if (!is_possible_ || !order_ || std::ranges::count(ends_.keys, *order_) > 0 ||
        std::ranges::count(ends_.keys, kRowIdColumn) > 0) {
      return;
    }
    ends_.order = *order_;
    scan_.spec.ends = std::move(ends_);
  }

 private:
  ScanNode& scan_;
  std::vector<Computed> scanned_;
  GroupEnds ends_{};
  std::optional<ColumnId> order_;
  bool is_possible_ = true;
};

void LimitScanOfWindow(const WindowNode& window, ScanNode& scan) {
  EndsOfScan ends(scan);
  for (const ExprPtr& key : window.partition_by) ends.GroupBy(key);
  ends.NeedEnd(window.order_by[0].expr, window.order_by[0].descending, *window.top);
  ends.Apply();
}

void LimitScanOfAggregate(const AggregateNode& aggregate, ScanNode& scan) {
  const auto picks_an_end = [](const AggregateNode::ComputedState& column) {
    const State& state = column.state;
    return (state.name == "min" || state.name == "max" || state.name == "arg_min" ||
            state.name == "arg_max") &&
           !state.merges && state.filter == nullptr;
  };
  if (!std::ranges::all_of(aggregate.states, picks_an_end)) return;
  EndsOfScan ends(scan);
  for (const Computed& key : aggregate.keys) ends.GroupBy(key.expr);
  for (const auto& [id, state] : aggregate.states) {
    ends.NeedEnd(state.args.back(), state.name.ends_with("max"), 1);
    if (state.args.size() == 2) ends.SkipNullsOf(state.args[0]);
  }
  ends.Apply();
}

}  // namespace

std::optional<size_t> GreatestRankPassing(const FilterNode& filter, const WindowNode& window) {
  constexpr int64_t kMostRanks = 256;
  const auto is_bounded_by_rank = [](const WindowNode::Call& call) {
    return call.function == "row_number" || call.function == "rank";
  };
  const auto looks_only_back = [&](const WindowNode::Call& call) {
    return is_bounded_by_rank(call) || call.function == "dense_rank";
  };
  if (window.order_by.empty() || !std::ranges::all_of(window.calls, looks_only_back)) {
    return std::nullopt;
  }
  for (const ExprPtr& condition : filter.conditions) {
    const std::vector<ColumnId> read = ColumnsOf(*condition);
    if (read.size() != 1) continue;
    const auto call = std::ranges::find(window.calls, read[0], &WindowNode::Call::id);
    if (call == window.calls.end() || !is_bounded_by_rank(*call)) continue;
    const std::optional<ValueRanges> ranks = RangesOf(*condition);
    if (!ranks || ranks->ranges.empty()) continue;
    const ValueEdge& last = ranks->ranges.back().to;
    if (last.side == ValueEdge::Side::kLast || !IsInteger(last.value.type())) continue;
    const auto bound = last.value.as<int64_t>();
    if (bound < 1 || bound > kMostRanks) continue;
    return last.side == ValueEdge::Side::kBefore ? std::max<int64_t>(bound - 1, 1) : bound;
  }
  return std::nullopt;
}

void LimitToEndsOfGroups(Plan& plan) {
  CheckStack();
  if (plan.inputs.empty()) return;
  Plan& below = *plan.inputs[0];
  if (const FilterNode* filter = plan.As<FilterNode>()) {
    if (WindowNode* window = below.As<WindowNode>()) {
      DropOrderByPartitionKeys(*window);
      window->top = GreatestRankPassing(*filter, *window);
    }
  }
  if (ScanNode* scan = below.As<ScanNode>()) {
    const WindowNode* window = plan.As<WindowNode>();
    if (window != nullptr && window->top) LimitScanOfWindow(*window, *scan);
    if (const auto* aggregate = plan.As<AggregateNode>()) LimitScanOfAggregate(*aggregate, *scan);
  }
  for (const PlanPtr& input : plan.inputs) LimitToEndsOfGroups(*input);
}

}  // namespace quern::internal
