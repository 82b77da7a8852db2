#include "plan/optimize/needless_sorts.h"

#include <algorithm>

#include "base/stack.h"

namespace quern::internal {
namespace {

// SQL promises no order to list() or string_agg() from a sorted subquery, but people rely on it.
bool ShowsOrderOfRows(const AggregateNode& aggregate) {
  return std::ranges::any_of(aggregate.states, [](const AggregateNode::ComputedState& column) {
    return !column.state.kind->fits_rollups;
  });
}

void DropSortsIn(PlanPtr& plan, bool order_is_seen) {
  CheckStack();
  while (!order_is_seen && plan->As<SortNode>() != nullptr) plan = std::move(plan->inputs[0]);
  if (const AggregateNode* aggregate = plan->As<AggregateNode>()) {
    order_is_seen = ShowsOrderOfRows(*aggregate);
  } else if (plan->As<LimitNode>() != nullptr || plan->As<WindowNode>() != nullptr) {
    order_is_seen = true;
  }
  for (PlanPtr& input : plan->inputs) DropSortsIn(input, order_is_seen);
}

}  // namespace

void DropNeedlessSorts(PlanPtr& root) { DropSortsIn(root, /*order_is_seen=*/true); }

}  // namespace quern::internal
