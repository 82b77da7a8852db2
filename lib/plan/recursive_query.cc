#include "plan/recursive_query.h"

#include <algorithm>

#include "base/error.h"
#include "base/stack.h"
#include "exec/project.h"
#include "exec/recursion.h"
#include "plan/build.h"
#include "plan/optimize.h"
#include "plan/row_policy.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// Calls `adjust` with each node of the copy.
PlanPtr ClonePlan(const Plan& plan, absl::FunctionRef<void(Plan&)> adjust) {
  CheckStack();
  auto clone = std::make_unique<Plan>(Plan{plan.node});
  for (const PlanPtr& input : plan.inputs) clone->inputs.push_back(ClonePlan(*input, adjust));
  adjust(*clone);
  return clone;
}

Query CloneQuery(const Query& query) {
  return {query.columns, ClonePlan(*query.root, [](Plan&) {}), query.outputs, query.schema};
}

// Optimizes the step once, and builds its operators for each round.
class StepBuilder {
 public:
  explicit StepBuilder(const RecursiveQuery& recursive)
      : table_(recursive.table), query_(CloneQuery(recursive.step)) {
    // The previous round has no rows yet, so the planner must not run any part of the step.
    PlanOptions options = recursive.options;
    options.environment = nullptr;
    Optimize(query_, options);
    step_ = std::move(query_.root);
    if (!ChangesEachRound(*step_)) ComputeOnce(step_);
  }

  SourcePtr Build(const OpenColumns& previous_round) {
    query_.root = ClonePlan(*step_, [&](Plan& plan) {
      if (IsPreviousRound(plan)) plan.As<SourceNode>()->open = previous_round;
    });
    SourcePtr round = BuildOperators(query_, {});
    query_.root = nullptr;  // Or it would keep the rows of the round before.
    return round;
  }

 private:
  bool IsPreviousRound(Plan& plan) const {
    const auto* source = plan.As<SourceNode>();
    const auto* round = source != nullptr ? source->open.target<PreviousRound>() : nullptr;
    return round != nullptr && round->table == table_;
  }

  // If it does, those of its inputs that do not are computed only once.
  bool ChangesEachRound(Plan& plan) {
    CheckStack();
    bool changes = IsPreviousRound(plan);
    ForEachExpr(plan, [&](const ExprPtr& expr) { changes |= !IsDeterministic(*expr); });
    std::vector<PlanPtr*> constant;
    for (PlanPtr& input : plan.inputs) {
      if (!ChangesEachRound(*input)) constant.push_back(&input);
    }
    if (!changes && constant.size() == plan.inputs.size()) return false;
    for (PlanPtr* input : constant) ComputeOnce(*input);
    return true;
  }

  // A table is better scanned again, since each round's keys then prune the scan.
  void ComputeOnce(PlanPtr& plan) const {
    if (plan->As<ScanNode>() != nullptr) return;
    Query part = {.columns = query_.columns, .outputs = OutputsOf(*plan)};
    part.root = std::move(plan);
    SourceNode stored = {.label = "computed once"};
    for (const ColumnId id : part.outputs) stored.columns.push_back({id, stored.columns.size()});
    stored.open = ReadOnce(BuildOperators(part, {}));
    plan = MakePlan(std::move(stored));
  }

  const sql::CommonTable* const table_;
  Query query_;
  PlanPtr step_;
};

}  // namespace

SourcePtr PreviousRound::operator()(const std::vector<size_t>& /*positions*/) const {
  Fail(ErrorCode::kUnsupported,
       "a recursive query cannot read itself from within another recursion, a constant, the values "
       "of a PIVOT, or a WITH query that is random");
}

TableSource SourceOfRecursion(std::string label, RecursiveQuery query) {
  constexpr double kGuessedRows = 1000;
  // The source may be opened while the query runs, when policies can no longer be worked out.
  ApplyPolicies(*query.first.root, query.options);
  ApplyPolicies(*query.step.root, query.options);
  const auto shared = std::make_shared<const RecursiveQuery>(std::move(query));
  const auto open = [shared](std::vector<size_t> positions) {
    RecursionSpec spec = {.distinct = shared->distinct};
    for (const Field& field : shared->first.schema) spec.types.push_back(field.type);
    spec.make_step = std::bind_front(&StepBuilder::Build, std::make_shared<StepBuilder>(*shared));
    Query first = CloneQuery(shared->first);
    return PickColumns(MakeRecursion(Compile(first, shared->options), std::move(spec)),
                       std::move(positions));
  };
  return {std::move(label), shared->first.schema, open, kGuessedRows};
}

}  // namespace quern::internal
