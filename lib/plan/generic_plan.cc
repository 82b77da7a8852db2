#include "plan/generic_plan.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "plan/advice/workload.h"
#include "plan/build.h"
#include "plan/fallible.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/table_reader.h"
#include "plan/layouts/time_uses.h"
#include "plan/optimize.h"
#include "plan/optimize/push_down.h"
#include "plan/optimize/select_quantiles.h"
#include "plan/row_policy.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

constexpr size_t kMostVariants = 8;

// Each of its layouts is empty, and covers all time.
std::shared_ptr<const Table> WithoutData(const Table& table) {
  Table definition = {.columns = table.columns, .time = table.time, .rollups = table.rollups};
  for (Rollup& rollup : definition.rollups) {
    rollup.layout = {};
    rollup.outdated = false;
  }
  return std::make_shared<const Table>(std::move(definition));
}

// Ids and versions do not settle it, since those of a transaction that rolls back are used again.
bool StoreTheSame(const Rollup& a, const Rollup& b) {
  const auto same_key = [](const Rollup::Key& one, const Rollup::Key& other) {
    return one.id == other.id && SameExpr(one.expr, other.expr);
  };
  const auto same_state = [](const Rollup::StoredState& one, const Rollup::StoredState& other) {
    return one.id == other.id && SameState(one.state, other.state);
  };
  return a.id == b.id && SameInput(a, b) && std::ranges::equal(a.keys, b.keys, same_key) &&
         std::ranges::equal(a.states, b.states, same_state);
}

// The nodes from the root down, as far as each has one input.
std::vector<Plan*> ChainOf(Plan& root) {
  std::vector<Plan*> chain = {&root};
  while (chain.back()->inputs.size() == 1) chain.push_back(chain.back()->inputs[0].get());
  return chain;
}

// Whether `condition`, of the table, has no placeholder or is one that can be bound where it is
// now. A constant would be converted more freely than the column that it has replaced.
bool CanBeBoundInScan(const ExprPtr& condition) {
  const auto is_of_rows = [](const ExprPtr& name) {
    return !name->is_constant() && !CallsHost(*name);
  };
  return !CallsHost(*condition) || (condition->function->from_host && !MayFailOnData(*condition) &&
                                    std::ranges::all_of(condition->args, is_of_rows));
}

void FindScans(Plan& plan, std::vector<Plan*>& scans) {
  CheckStack();
  if (plan.As<ScanNode>() != nullptr) scans.push_back(&plan);
  for (const PlanPtr& input : plan.inputs) FindScans(*input, scans);
}

uint64_t LayoutIdOf(const LayoutPart& part) {
  return part.rollup != nullptr ? part.rollup->id : kEventsLayout;
}

}  // namespace

std::unique_ptr<GenericPlan> GenericPlan::Make(Query bound, const Table& table) {
  std::unique_ptr<GenericPlan> plan(new GenericPlan(std::move(bound), table));
  return plan->Prepare() ? std::move(plan) : nullptr;
}

GenericPlan::GenericPlan(Query bound, const Table& table)
    : definition_(WithoutData(table)), query_(std::move(bound)) {}

bool GenericPlan::Prepare() {
  TableNode* node = ChainOf(*query_.root).back()->As<TableNode>();
  if (node == nullptr) return false;
  node->table = definition_;
  OptimizeBeforeLayouts(query_);

  std::vector<Plan*> above = ChainOf(*query_.root);
  node = above.back()->As<TableNode>();
  above.pop_back();
  bool has_placeholder_above = false;
  for (Plan* plan : above) {
    ForEachExpr(*plan, [&](const ExprPtr& expr) { has_placeholder_above |= CallsHost(*expr); });
  }
  if (has_placeholder_above || !node->unnest.empty() ||
      !std::ranges::all_of(node->conditions, CanBeBoundInScan)) {
    return false;
  }

  const AggregateNode* aggregate = above.empty() ? nullptr : above.back()->As<AggregateNode>();
  grouped_ = aggregate != nullptr;
  kept_only_ = node->kept_only;
  asked_ = ScanOf(*node, aggregate);
  if (WithBitmaps({.table = *definition_, .scan = asked_})) return false;
  if (grouped_) time_uses_ = FindTimeUses(above, query_.outputs);
  for (Plan* plan : above) {
    const AggregateNode* each = plan->As<AggregateNode>();
    if (each == nullptr || !IsAllDistinct(*each)) continue;
    SplitOffDistinct(*plan, query_.columns);
    if (each == aggregate) regrouped_ = ScanOf(*node, plan->inputs[0]->As<AggregateNode>());
  }
  MatchOutputsOfRollups();
  return true;
}

void GenericPlan::MatchOutputsOfRollups() {
  const LayoutScan& read = regrouped_ ? *regrouped_ : asked_;
  AggregateRequest request =
      MakeRequest(*definition_, {.keys = read.keys, .states = read.states}, grouped_);
  request.time_uses = time_uses_;
  for (const Rollup& rollup : definition_->rollups) {
    outputs_.push_back(MatchOutputs(request, rollup));
  }
}

bool GenericPlan::Fits(const Table& table) const {
  const auto same_column = [](const TableColumn& a, const TableColumn& b) {
    return a.stored.id == b.stored.id && a.stored.type == b.stored.type && a.not_null == b.not_null;
  };
  const auto time_id = [](const Table& of) { return of.time ? of.time->id : kRowIdColumn; };
  return time_id(table) == time_id(*definition_) &&
         std::ranges::equal(table.columns, definition_->columns, same_column) &&
         std::ranges::equal(table.rollups, definition_->rollups, StoreTheSame);
}

SourcePtr GenericPlan::Build(std::shared_ptr<const Table> table, BindPlaceholder bind,
                             const PlanOptions& options) {
  std::optional<std::vector<ExprPtr>> conditions = BindConditions(bind);
  if (!conditions) return nullptr;
  TableNode node = {.table = std::move(table), .kept_only = kept_only_};
  ApplyPolicy(node, options);
  AggregateRequest request =
      RequestOf(node, {*std::move(conditions), asked_.keys, asked_.states}, grouped_);
  std::optional<std::vector<LayoutPart>> parts = ChooseParts(std::move(request), options);
  if (!parts) return nullptr;

  Variant& variant = VariantFor(*parts);
  const absl::Cleanup let_go_of_data = [&] {
    for (const Variant::Slot& slot : variant.slots) slot.place->node.emplace<ScanNode>();
  };
  const ScanPlanner planner(node, variant.query.columns, options);
  for (size_t i = 0; i < parts->size(); ++i) {
    ScanNode& scan = *variant.slots[i].place->As<ScanNode>();
    scan = variant.slots[i].blank;
    planner.FillScan(std::move((*parts)[i]), scan);
  }
  return BuildOperators(variant.query, options);
}

std::optional<std::vector<ExprPtr>> GenericPlan::BindConditions(BindPlaceholder bind) const {
  std::vector<ExprPtr> conditions;
  conditions.reserve(asked_.conditions.size());
  for (const ExprPtr& condition : asked_.conditions) {
    if (!condition->is_call() || !condition->function->from_host) {
      conditions.push_back(condition);
      continue;
    }
    // The placeholder was moved into the scan as a condition that cannot fail.
    const ExprPtr bound = bind(condition);
    if (MayFailOnData(*bound)) return std::nullopt;
    AddConjuncts(bound, conditions);
  }
  return conditions;
}

std::optional<std::vector<LayoutPart>> GenericPlan::ChooseParts(AggregateRequest request,
                                                                const PlanOptions& options) const {
  std::optional<AggregateRequest> regrouped;
  if (regrouped_) {
    regrouped.emplace(request);
    regrouped->scan.keys = regrouped_->keys;
    regrouped->scan.states.clear();
  }
  AggregateRequest& read = regrouped ? *regrouped : request;
  read.time_uses = time_uses_;

  std::vector<RollupMatch> matches;
  matches.reserve(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Rollup& rollup = read.table.rollups[i];
    RollupMatch& match = matches.emplace_back();
    if (outputs_[i]) match = MatchRows(read, rollup, *outputs_[i]);
    if (outputs_[i] && !match.mismatch) continue;
    match = MatchRollup(read, rollup);
    if (!match.mismatch) return std::nullopt;
  }
  LayoutChoice choice = Choose(read, std::move(matches), options);
  if (!choice.gaps.empty() || !CanMergeParts(read, choice)) return std::nullopt;
  if (options.workload != nullptr) options.workload->Note(request);
  return PartsOf(std::move(read), std::move(choice));
}

GenericPlan::Variant& GenericPlan::VariantFor(std::span<const LayoutPart> parts) {
  for (const std::unique_ptr<Variant>& variant : variants_) {
    if (std::ranges::equal(variant->layouts, parts, {}, {}, LayoutIdOf)) return *variant;
  }
  std::vector<uint64_t> layouts(parts.size());
  std::ranges::transform(parts, layouts.begin(), LayoutIdOf);
  if (variants_.size() == kMostVariants) variants_.erase(variants_.begin());
  return *variants_.emplace_back(MakeVariant(std::move(layouts)));
}

std::unique_ptr<GenericPlan::Variant> GenericPlan::MakeVariant(
    std::vector<uint64_t> layouts) const {
  const LayoutScan& read = regrouped_ ? *regrouped_ : asked_;
  std::vector<LayoutPart> parts;
  for (const uint64_t layout : layouts) {
    const Rollup* rollup = FindRollup(*definition_, layout);
    const LayoutScan& scan =
        rollup != nullptr ? outputs_[rollup - definition_->rollups.data()].value().scan : read;
    parts.push_back({.rollup = rollup, .scan = {.keys = scan.keys, .states = scan.states}});
  }

  Query query = {query_.columns, ClonePlan(*query_.root), query_.outputs};
  const std::vector<Plan*> chain = ChainOf(*query.root);
  Plan& replaced = *chain.end()[grouped_ ? -2 : -1];
  const PlanOptions options;
  ScanPlanner planner(*chain.back()->As<TableNode>(), query.columns, options);
  const PlanPtr scans = grouped_ ? planner.Groups(std::move(parts), OutputsOf(replaced))
                                 : planner.Rows(std::move(parts[0]), OutputsOf(replaced));
  replaced = std::move(*scans);
  OptimizeScans(query);
  // Building would do this, and leave the plan half changed if it failed.
  SelectQuantiles(*query.root);

  auto variant = std::make_unique<Variant>(Variant{std::move(layouts), {}, std::move(query)});
  std::vector<Plan*> places;
  FindScans(*variant->query.root, places);
  for (Plan* place : places) {
    ScanNode& scan = *place->As<ScanNode>();
    scan.spec.columns.clear();
    variant->slots.push_back({place, std::move(scan)});
  }
  return variant;
}

}  // namespace quern::internal
