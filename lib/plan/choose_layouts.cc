#include "plan/choose_layouts.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/advice/workload.h"
#include "plan/layouts/distinct.h"
#include "plan/layouts/named_rollup.h"
#include "plan/layouts/refusal.h"
#include "plan/layouts/scans.h"
#include "plan/traverse.h"

namespace quern::internal {
namespace {

bool UsesRollups(const LayoutChoice& choice) {
  return std::ranges::any_of(choice.pieces,
                             [](const auto& piece) { return piece.match.has_value(); });
}

bool HasDistinctState(const LayoutScan& scan) {
  return std::ranges::any_of(scan.states, &State::distinct);
}

// The tail holds events that no layout has yet, so it is read for all of the request's time.
bool NeedsTail(const AggregateRequest& request) {
  const Table& table = request.table;
  if (table.tail.rows() == 0) return false;
  const TimeSpan held = table.time ? TailTime(table) : TimeSpan();
  return std::ranges::any_of(
      request.spans, [held](TimeSpan span) { return span.from < held.to && held.from < span.to; });
}

bool IsOnePart(const AggregateRequest& request, const LayoutChoice& choice) {
  return choice.pieces.size() <= 1 && !(UsesRollups(choice) && NeedsTail(request));
}

std::vector<LayoutPart> PartsOf(AggregateRequest request, LayoutChoice choice) {
  const bool with_tail = NeedsTail(request);
  std::vector<LayoutPart> parts;
  if (!UsesRollups(choice)) {
    // Not the request's spans, where expired rows may linger in time that now counts as empty.
    TimeSpans spans = choice.pieces.empty() ? TimeSpans{} : std::move(choice.pieces[0].spans);
    parts.push_back({nullptr, true, with_tail, std::move(spans), std::move(request.scan)});
    return parts;
  }
  for (auto& [match, spans] : choice.pieces) {
    if (!match) {
      parts.push_back({.spans = std::move(spans), .scan = request.scan});
      continue;
    }
    RollupMatch& chosen = choice.matches[*match];
    parts.push_back({chosen.rollup, true, false, std::move(spans), std::move(chosen.scan)});
  }
  if (with_tail) {
    parts.push_back({nullptr, false, true, std::move(request.spans), std::move(request.scan)});
  }
  return parts;
}

class LayoutChooser {
 public:
  LayoutChooser(PlanColumns& columns, const PlanOptions& options, Workload* workload)
      : columns_(columns), options_(options), workload_(workload) {}

  void Visit(PlanPtr& plan) {
    CheckStack();
    if (const TableNode* node = plan->As<TableNode>()) {
      plan = node->rollup != nullptr ? ReadNamedRollup(*node) : ReadEvents(*node, OutputsOf(*plan));
      return;
    }
    if (const AggregateNode* aggregate = plan->As<AggregateNode>()) {
      const TableNode* node = plan->inputs[0]->As<TableNode>();
      const bool on_table = node != nullptr && node->rollup == nullptr;
      if (PlanPtr groups = on_table ? ReadGroups(*node, *aggregate, OutputsOf(*plan)) : nullptr) {
        plan = std::move(groups);
        return;
      }
      if (on_table || IsAllDistinct(*aggregate)) SplitOffDistinct(*plan, columns_);
      if (on_table) return VisitAgain(plan->inputs[0]);
    }
    for (PlanPtr& input : plan->inputs) Visit(input);
  }

 private:
  // For another form of a request that the workload already has.
  void VisitAgain(PlanPtr& plan) { LayoutChooser(columns_, options_, nullptr).Visit(plan); }

  AggregateRequest RecordedRequest(const TableNode& node, const AggregateNode* aggregate) const {
    AggregateRequest request = RequestOf(node, aggregate);
    if (workload_ != nullptr) workload_->Note(request);
    return request;
  }

  PlanPtr ReadNamedRollup(const TableNode& node) {
    if (workload_ != nullptr) workload_->NoteNamed(*node.table, *node.rollup);
    return PlanNamedRollup(node, columns_, options_);
  }

  LayoutChoice ChooseOrRefuse(const AggregateRequest& request) const {
    LayoutChoice choice = Choose(request, options_);
    if (!choice.gaps.empty()) RefuseQuery(request, choice, options_);
    return choice;
  }

  PlanPtr ReadEvents(const TableNode& node, std::vector<ColumnId> ids) {
    AggregateRequest request = RecordedRequest(node, nullptr);
    LayoutChoice choice = ChooseOrRefuse(request);
    return ScanPlanner(*node.table, columns_, options_)
        .Rows(std::move(PartsOf(std::move(request), std::move(choice))[0]), std::move(ids));
  }

  // Null if the aggregate's DISTINCT states are to be split off first: because they are all that it
  // has, and grouping runs in parallel, or because several layouts take part.
  PlanPtr ReadGroups(const TableNode& node, const AggregateNode& aggregate,
                     const std::vector<ColumnId>& ids) {
    AggregateRequest request = RecordedRequest(node, &aggregate);
    if (std::optional<AggregateRequest> of_bitmaps = WithBitmaps(request)) {
      LayoutChoice choice = ChooseOrRefuse(*of_bitmaps);
      if (UsesRollups(choice)) return CountBitmaps(node, aggregate, *of_bitmaps);
    }
    LayoutChoice choice = ChooseOrRefuse(request);
    if (IsAllDistinct(aggregate)) return nullptr;
    if (HasDistinctState(request.scan) && !IsOnePart(request, choice)) return nullptr;
    return ScanPlanner(*node.table, columns_, options_)
        .Groups(PartsOf(std::move(request), std::move(choice)), ids);
  }

  // Plans the aggregate with the bitmaps that `request` has in place of some of its counts.
  PlanPtr CountBitmaps(TableNode node, AggregateNode aggregate, const AggregateRequest& request) {
    ProjectNode counts;
    for (const Computed& key : aggregate.keys) {
      counts.columns.push_back({key.id, columns_.Reference(key.id)});
    }
    for (size_t i = 0; i < aggregate.states.size(); ++i) {
      auto& [id, state] = aggregate.states[i];
      counts.columns.push_back({id, columns_.Reference(id)});
      const State& asked = request.scan.states[i];
      if (asked.name == state.name) continue;
      state = AsBitmap(state);
      id = columns_.Add(asked.name, state.type());
      counts.columns.back().expr = MakeCall("bitmap_count", {columns_.Reference(id)});
    }
    PlanPtr bitmaps = MakePlan(std::move(aggregate), MakePlan(std::move(node)));
    VisitAgain(bitmaps);
    return MakePlan(std::move(counts), std::move(bitmaps));
  }

  PlanColumns& columns_;
  const PlanOptions& options_;
  Workload* workload_;
};

}  // namespace

void ChooseLayouts(Query& query, const PlanOptions& options) {
  LayoutChooser(query.columns, options, options.explains ? nullptr : options.workload)
      .Visit(query.root);
}

}  // namespace quern::internal
