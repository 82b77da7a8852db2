#include "plan/choose_layouts.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "base/stack.h"
#include "plan/advice/workload.h"
#include "plan/fallible.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/kept_events.h"
#include "plan/layouts/named_rollup.h"
#include "plan/layouts/split_read.h"
#include "plan/layouts/time_uses.h"
#include "plan/split/spread.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

// The plan keeps its TableNodes until all reads are planned, so that a part of it can still be
// copied and run.
class LayoutChooser {
 public:
  LayoutChooser(Query& query, const PlanOptions& options, bool refuses)
      : query_(query),
        options_(options),
        workload_(options.explains ? nullptr : options.workload),
        refuses_(refuses) {}

  bool Choose() {
    if (!Visit(query_.root)) return false;
    for (auto& [place, scans] : planned_) *place = std::move(scans);
    return true;
  }

 private:
  bool Visit(PlanPtr& plan) {
    CheckStack();
    path_.push_back(plan.get());
    places_.push_back(&plan);
    const bool succeeded = VisitNode(*plan);
    path_.pop_back();
    places_.pop_back();
    return succeeded;
  }

  bool VisitNode(Plan& plan) {
    if (TableNode* node = plan.As<TableNode>()) {
      if (node->rollup == nullptr) return Read(*node, nullptr);
      if (workload_ != nullptr) workload_->NoteNamed(*node->table, *node->rollup);
      return Replace(PlanNamedRollup(*node, query_.columns, options_));
    }
    if (const AggregateNode* aggregate = plan.As<AggregateNode>()) {
      TableNode* node = plan.inputs[0]->As<TableNode>();
      if (node != nullptr && node->rollup == nullptr) return Read(*node, aggregate);
      if (IsAllDistinct(*aggregate)) SplitOffDistinct(plan, query_.columns);
    }
    return std::ranges::all_of(plan.inputs, [&](PlanPtr& input) { return Visit(input); });
  }

  // Has `scans`, unless null, take the place of the node being visited, or of one above it.
  bool Replace(PlanPtr scans, size_t levels_up = 0) {
    if (scans == nullptr) return false;
    planned_.emplace_back(places_[places_.size() - 1 - levels_up], std::move(scans));
    return true;
  }

  bool Read(TableNode& node, const AggregateNode* aggregate) {
    TableReader reader(query_, options_,
                       aggregate != nullptr ? FindTimeUses(path_, query_.outputs) : TimeUses());
    AggregateRequest request = reader.RequestFor(node, aggregate);
    Record(request);
    if (Replace(reader.Read(node, aggregate, std::move(request)))) return true;

    if (aggregate != nullptr && (Replace(ReadStatesApart(node, *aggregate, reader)) ||
                                 Replace(ReadOutcomesApart(node, *aggregate, reader)))) {
      return true;
    }
    std::vector<Plan*> to_table(path_.begin(), path_.end());
    if (aggregate != nullptr) to_table.push_back(path_.back()->inputs[0].get());
    const bool is_narrowed = NarrowByConditionsOnTime(node, aggregate, reader) ||
                             NarrowToRowsThatSuffice(to_table, aggregate, reader) ||
                             NarrowToLatestOfPartitions(to_table, reader);
    if (is_narrowed && Replace(reader.Read(node, aggregate))) return true;
    if (aggregate == nullptr && ReadFromCounts(node, reader)) return true;
    if (refuses_) reader.Refuse(node, aggregate);
    return false;
  }

  // Makes up single events from counts, if all that the query reads of them is keys. Writers, which
  // plan without an environment, need the events themselves.
  bool ReadFromCounts(const TableNode& node, TableReader& reader) {
    const auto is_deterministic = [](Plan* plan) { return IsDeterministicNode(*plan); };
    if (options_.environment == nullptr || !std::ranges::all_of(path_, is_deterministic)) {
      return false;
    }
    if (const auto* project = path_.size() > 1 ? path_.end()[-2]->As<ProjectNode>() : nullptr) {
      return Replace(ReadRepeatedGroups(node, project->columns, reader), 1);
    }
    // A projection of what is read above keeps the plan whole until the scans take its place.
    ProjectNode read = {TakeFunctionsOfTime(node)};
    std::vector<ColumnId> used = query_.outputs;
    for (Plan* above : std::span(path_).first(path_.size() - 1)) {
      std::ranges::copy(ColumnsReadBy(*above), std::back_inserter(used));
    }
    for (const auto [id, stored] : node.columns) {
      if (std::ranges::count(used, id) > 0)
        read.columns.push_back({id, query_.columns.Reference(id)});
    }
    PlanPtr& place = *places_.back();
    place = MakePlan(read, std::move(place));
    return Replace(ReadRepeatedGroups(node, read.columns, reader));
  }

  // Has the windows, sorts and filters right above the node, and the projection or aggregate above
  // those, read new columns in place of functions of its time, which a rollup may have as keys.
  std::vector<Computed> TakeFunctionsOfTime(const TableNode& node) {
    std::vector<Computed> taken;
    const auto take = [&](const ExprPtr& part) -> ExprPtr {
      const std::vector<ColumnId> ids = ColumnsOf(*part);
      const bool is_of_time = part->is_call() && ids.size() == 1 &&
                              IsTime(query_.columns[ids[0]].type) &&
                              std::ranges::count(node.columns, ids[0], &TableNode::Column::id) > 0;
      if (!is_of_time || MayFailOnData(*part)) return nullptr;
      taken.push_back({query_.columns.Add("time", part->type), part});
      return query_.columns.Reference(taken.back().id);
    };
    for (size_t i = path_.size() - 1; i-- > 0;) {
      Plan& above = *path_[i];
      const bool passes_columns = above.As<WindowNode>() != nullptr ||
                                  above.As<SortNode>() != nullptr ||
                                  above.As<FilterNode>() != nullptr;
      if (!passes_columns && above.As<ProjectNode>() == nullptr &&
          above.As<AggregateNode>() == nullptr)
        break;
      ForEachExpr(above, [&](ExprPtr& expr) { expr = Rewrite(expr, take); });
      if (!passes_columns) break;
    }
    return taken;
  }

  // Advice cannot design rollups over elements, but must know which existing ones serve them.
  void Record(const AggregateRequest& request) const {
    if (workload_ == nullptr) return;
    if (request.scan.unnest.empty()) return workload_->Note(request);
    for (const Rollup& rollup : request.table.rollups) {
      if (!MatchRollup(request, rollup).mismatch) workload_->NoteNamed(request.table, rollup);
    }
  }

  Query& query_;
  const PlanOptions& options_;
  Workload* const workload_;
  const bool refuses_;
  // From the root to the node being visited, and the pointers that own those nodes.
  absl::InlinedVector<Plan*, 8> path_;
  absl::InlinedVector<PlanPtr*, 8> places_;
  absl::InlinedVector<std::pair<PlanPtr*, PlanPtr>, 2> planned_;
};

}  // namespace

void ChooseLayouts(Query& query, const PlanOptions& options) {
  LayoutChooser(query, options, /*refuses=*/true).Choose();
}

bool CanChooseLayouts(Query query, PlanOptions options) {
  options.explains = false;
  options.workload = nullptr;
  options.environment = nullptr;
  return LayoutChooser(query, options, /*refuses=*/false).Choose();
}

}  // namespace quern::internal
