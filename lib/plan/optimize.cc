#include "plan/optimize.h"

#include "plan/choose_layouts.h"
#include "plan/layouts/join_bounds.h"
#include "plan/layouts/reach_tables.h"
#include "plan/optimize/early_aggregation.h"
#include "plan/optimize/ends_of_groups.h"
#include "plan/optimize/join_order.h"
#include "plan/optimize/needless_sorts.h"
#include "plan/optimize/projections.h"
#include "plan/optimize/prune.h"
#include "plan/optimize/push_down.h"
#include "plan/optimize/sliding_aggregates.h"
#include "plan/row_policy.h"
#include "plan/traverse.h"

namespace quern::internal {

void Optimize(Query& query, const PlanOptions& options) {
  ApplyPolicies(*query.root, options);
  OptimizeBeforeLayouts(query);
  if (HasJoins(*query.root)) {
    ResolveTimeBounds(query, options);
    AggregateBeforeJoins(*query.root, query.columns, options);
    OrderJoins(query.root);
  }
  ChooseLayouts(query, options);
  OptimizeScans(query);
}

void OptimizeBeforeLayouts(Query& query) {
  SlideAggregatesOfWindows(*query.root, query.columns);
  PushDownConditions(query.root, query.columns);
  DropNeedlessSorts(query.root);
  PruneColumns(query);
  InlineProjections(query.root);
  BringAggregatesToTables(query.root, query.columns);
}

void OptimizeScans(Query& query) {
  FoldProjectionsIntoScans(query.root);
  LimitToEndsOfGroups(*query.root);
}

}  // namespace quern::internal
