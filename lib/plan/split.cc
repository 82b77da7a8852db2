#include "plan/split.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/stack.h"
#include "exec/project.h"
#include "plan/build.h"
#include "plan/layouts/distinct.h"
#include "plan/optimize.h"
#include "plan/optimize/column_set.h"
#include "plan/split/spread.h"

namespace quern::internal {
namespace {

bool GivesWholeRows(Plan& plan) {
  const std::optional<Spread> spread = SpreadOf(plan);
  return spread && !spread->repeats_groups;
}

std::vector<ColumnId> OutputsAmong(const Plan& plan, const std::vector<ColumnId>& used) {
  std::vector<ColumnId> outputs = OutputsOf(plan);
  std::erase_if(outputs, [set = ColumnSet(used)](ColumnId id) { return !set.Has(id); });
  return outputs;
}

std::vector<LiveSegment> SegmentsInSpans(const ScanSpec& scan) {
  if (scan.segments == nullptr) return {};
  std::vector<LiveSegment> segments = *scan.segments;
  if (!scan.time_column) return segments;
  std::erase_if(segments, [&](const LiveSegment& live) {
    const TimeSpan time = live.segment->info().time;
    return std::ranges::none_of(
        scan.spans, [&](TimeSpan span) { return span.from < time.to && time.from < span.to; });
  });
  return segments;
}

// Shares are runs of segments with about as many rows, so the tasks in order keep the scan's order.
void NarrowToShare(ScanSpec& scan, size_t task, size_t task_count) {
  const std::vector<LiveSegment> all = SegmentsInSpans(scan);
  UInt128 total = 1;
  for (const LiveSegment& live : all) total += live.segment->info().rows;
  auto share = std::make_shared<std::vector<LiveSegment>>();
  UInt128 before = 0;
  for (const LiveSegment& live : all) {
    const uint64_t rows = live.segment->info().rows;
    if ((before + rows / 2) * task_count / total == task) share->push_back(live);
    before += rows;
  }
  scan.segments = std::move(share);
  if (task + 1 < task_count) scan.tail.clear();
}

void WriteShape(const Plan& plan, ByteWriter& out) {
  CheckStack();
  out.Varint(plan.node.index());
  for (const ColumnId id : OutputsOf(plan)) out.Varint(id);
  if (const auto* scan = std::get_if<ScanNode>(&plan.node)) {
    out.Varint(SegmentsInSpans(scan->spec).size());
  }
  for (const PlanPtr& input : plan.inputs) WriteShape(*input, out);
}

}  // namespace

SplitPlan::SplitPlan(Query query, const PlanOptions& options) : query_(std::move(query)) {
  Optimize(query_, options);
  Cut(query_.root, query_.outputs);
}

void SplitPlan::Cut(PlanPtr& plan, std::vector<ColumnId> used) {
  CheckStack();
  // The inputs of a union are parts of their own, which keeps them in order.
  if (plan->As<UnionNode>() == nullptr && GivesWholeRows(*plan)) return CutRows(plan, used);
  if (AggregateNode* aggregate = plan->As<AggregateNode>()) {
    if (SpreadOf(*plan)) return CutGroups(plan);
    bool has_distinct = false;
    for (auto& [id, state] : aggregate->states) {
      has_distinct |= state.distinct;
      if (state.distinct) state.weight = nullptr;
    }
    if (has_distinct && SpreadOf(*plan->inputs[0])) {
      SplitOffDistinct(*plan, query_.columns);
      return Cut(plan->inputs[0], ColumnsReadBy(*plan));
    }
  }
  if (plan->As<LimitNode>() != nullptr && CutTop(*plan, used)) return;
  std::ranges::copy(ColumnsReadBy(*plan), std::back_inserter(used));
  for (PlanPtr& input : plan->inputs) Cut(input, used);
}

void SplitPlan::CutRows(PlanPtr& plan, const std::vector<ColumnId>& used) {
  const std::vector<ColumnId> outputs = OutputsAmong(*plan, used);
  plan = AddPart(std::move(plan), outputs, outputs);
}

void SplitPlan::CutGroups(PlanPtr& plan) {
  const AggregateNode& partial = *plan->As<AggregateNode>();
  std::vector<ColumnId> ids;
  const auto copy_of = [&](ColumnId id) {
    ids.push_back(query_.columns.Add("", query_.columns[id].type));
    return query_.columns.Reference(ids.back());
  };
  AggregateNode merge;
  for (const Computed& key : partial.keys) merge.keys.push_back({key.id, copy_of(key.id)});
  for (const auto& [id, state] : partial.states) {
    merge.states.push_back({id, MergeOf(state, copy_of(id))});
  }
  std::vector<ColumnId> outputs = OutputsOf(*plan);
  plan = MakePlan(std::move(merge), AddPart(std::move(plan), std::move(outputs), ids));
}

// Each task gives only as many rows as the limit could take of it.
bool SplitPlan::CutTop(Plan& limit, const std::vector<ColumnId>& used) {
  const LimitNode& node = *limit.As<LimitNode>();
  uint64_t top = 0;
  if (!node.limit || __builtin_add_overflow(*node.limit, node.offset, &top)) return false;
  const SortNode* sort = limit.inputs[0]->As<SortNode>();
  PlanPtr& rows = sort == nullptr ? limit.inputs[0] : limit.inputs[0]->inputs[0];
  const auto is_stable = [](const OrderKey& key) { return key.expr->deterministic; };
  if (!GivesWholeRows(*rows) || (sort != nullptr && !std::ranges::all_of(sort->keys, is_stable))) {
    return false;
  }
  std::vector<ColumnId> needed = ColumnsReadBy(*limit.inputs[0]);
  if (sort == nullptr) needed.clear();
  needed.insert(needed.end(), used.begin(), used.end());
  const std::vector<ColumnId> outputs = OutputsAmong(*rows, needed);
  PlanPtr part = sort == nullptr ? std::move(rows) : MakePlan(*sort, std::move(rows));
  rows = AddPart(MakePlan(LimitNode{top}, std::move(part)), outputs, outputs);
  return true;
}

PlanPtr SplitPlan::AddPart(PlanPtr root, std::vector<ColumnId> outputs,
                           std::span<const ColumnId> ids) {
  SourceNode node = {.label = "tasks"};
  for (const ColumnId id : ids) node.columns.push_back({id, node.columns.size()});
  PlanPtr gap = MakePlan(std::move(node));
  parts_.push_back({std::move(root), std::move(outputs), gap->As<SourceNode>()});
  return gap;
}

std::vector<Type> SplitPlan::TypesOf(size_t part) const {
  std::vector<Type> types;
  for (const ColumnId id : parts_[part].outputs) types.push_back(query_.columns[id].type);
  return types;
}

size_t SplitPlan::MostTasks() const {
  size_t most = 1;
  for (const Part& part : parts_) {
    for (const ScanSpec* scan : SharedScans(*part.root)) {
      most = std::max(most, SegmentsInSpans(*scan).size());
    }
  }
  return most;
}

uint64_t SplitPlan::Fingerprint() const {
  ByteWriter out;
  WriteShape(*query_.root, out);
  for (const Part& part : parts_) WriteShape(*part.root, out);
  return Checksum(out.bytes());
}

SourcePtr SplitPlan::BuildPart(size_t part, size_t task, size_t task_count) {
  Query query = {query_.columns, std::move(parts_[part].root), parts_[part].outputs};
  for (ScanSpec* scan : SharedScans(*query.root)) NarrowToShare(*scan, task, task_count);
  return BuildOperators(query, {});
}

SourcePtr SplitPlan::BuildRest(std::vector<SourcePtr> rows_of_parts) {
  for (size_t i = 0; i < parts_.size(); ++i) {
    parts_[i].gap->open = [&rows = rows_of_parts[i]](std::vector<size_t> positions) {
      return PickColumns(std::move(rows), std::move(positions));
    };
  }
  return BuildOperators(query_, {});
}

}  // namespace quern::internal
