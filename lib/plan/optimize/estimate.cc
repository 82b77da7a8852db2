#include "plan/optimize/estimate.h"

#include <algorithm>

#include "base/stack.h"
#include "plan/row_policy.h"
#include "plan/traverse.h"
#include "segment/segment_column.h"
#include "sketch/theta.h"

namespace quern::internal {
namespace {

constexpr double kUnknownSelectivity = 0.3;
constexpr double kMostRows = 1e30;

double StoredRows(const Layout& layout) {
  uint64_t rows = 0;
  for (const LiveSegment& live : *layout.segments) rows += live.segment->info().rows;
  return static_cast<double>(rows);
}

// Capture and recapture: the fewer values two blocks far apart have in common, the more there are.
// With none in common, the other blocks are taken to bring new values at the same rate.
double DistinctBySketches(const SegmentColumn& first, const SegmentColumn& last, double rows) {
  const std::shared_ptr<const ThetaSample> a = first.ReadSketch(SegmentColumn::End::kFirst);
  const std::shared_ptr<const ThetaSample> b = last.ReadSketch(SegmentColumn::End::kLast);
  const double common = Intersection(*a, *b).Estimate();
  if (common > 0) return std::min(rows, a->Estimate() * b->Estimate() / common);
  const auto sketched_rows = static_cast<double>(first.RowsOf(0) + last.RowsOf(0));
  return rows * std::min(1.0, (a->Estimate() + b->Estimate()) / sketched_rows);
}

// Asks the first segment and the last, so that a column that grows with time shows its range.
double DistinctStoredValues(const Table& table, ColumnId id, double rows) {
  const std::vector<LiveSegment>& segments = *table.events.segments;
  if (segments.empty()) return rows;
  const SegmentColumn* first = segments.front().segment->FindColumn(id);
  const SegmentColumn* last = segments.back().segment->FindColumn(id);
  if (first == nullptr || last == nullptr) return rows;
  const Coding& a = first->coding();
  const Coding& b = last->coding();
  double codes = static_cast<double>(std::max(a.null_code, b.null_code));
  if (a.kind == Coding::Kind::kInteger && b.kind == Coding::Kind::kInteger) {
    codes += std::abs(static_cast<double>(b.base) - static_cast<double>(a.base)) /
             static_cast<double>(std::max({a.step, b.step, uint64_t{1}}));
    // The range of scattered numbers, such as hashed ids, says nothing of how many there are.
    if (codes > 2 * rows) return DistinctBySketches(*first, *last, rows);
  } else if (2 * a.null_code > segments.front().segment->info().rows) {
    codes *= static_cast<double>(segments.size());
  }
  return std::min(codes, rows);
}

// A policy is taken to pick one value of the first column that it reads.
double ShareOfTenant(const TableNode& node, double rows) {
  if (node.policy == nullptr || node.policy->condition->is_constant()) return 1;
  return 1 / std::max(1.0, DistinctStoredValues(*node.table, node.policy->columns.at(0), rows));
}

}  // namespace

RowEstimate Estimator::Estimate(const Plan& plan) {
  CheckStack();
  if (const auto* table = std::get_if<TableNode>(&plan.node)) return EstimateTable(*table);
  if (const auto* source = std::get_if<SourceNode>(&plan.node)) {
    const double rows = std::max(source->rows, 1.0);
    for (const SourceNode::Column& column : source->columns) origins_[column.id] = {rows};
    return {rows, rows};
  }
  RowEstimate estimate = Estimate(*plan.inputs[0]);
  if (const auto* join = std::get_if<JoinNode>(&plan.node)) {
    estimate = EstimateJoin(*join, estimate, Estimate(*plan.inputs[1]));
  } else if (const auto* filter = std::get_if<FilterNode>(&plan.node)) {
    estimate.rows *= SelectivityOfAll(filter->conditions);
  } else if (const auto* project = std::get_if<ProjectNode>(&plan.node)) {
    Trace(project->columns, estimate.rows);
  } else if (const auto* aggregate = std::get_if<AggregateNode>(&plan.node)) {
    double groups = 1;
    for (const Computed& key : aggregate->keys) {
      groups = std::min(groups * DistinctValues(*key.expr), estimate.rows);
    }
    estimate = {groups, aggregate->keys.empty() ? 1 : estimate.read};
    Trace(aggregate->keys, groups);
  } else if (const auto* limit = std::get_if<LimitNode>(&plan.node)) {
    estimate.rows = std::min(estimate.rows, static_cast<double>(limit->limit.value_or(UINT64_MAX)));
    estimate.read = estimate.rows;
  } else if (const auto* all = std::get_if<UnionNode>(&plan.node)) {
    for (const PlanPtr& input : std::span(plan.inputs).subspan(1)) {
      const RowEstimate more = Estimate(*input);
      estimate = {estimate.rows + more.rows, estimate.read + more.read};
    }
    for (const ColumnId id : all->ids) origins_[id] = {estimate.rows};
  }
  return {std::clamp(estimate.rows, 1.0, kMostRows), estimate.read};
}

RowEstimate Estimator::EstimateTable(const TableNode& node) {
  const Table& table = *node.table;
  double rows = StoredRows(node.rollup != nullptr ? node.rollup->layout : table.events);
  if (node.rollup == nullptr) {
    for (const Rollup& rollup : table.rollups) rows = std::max(rows, StoredRows(rollup.layout));
  }
  rows = std::max(1.0, rows + static_cast<double>(table.tail.rows()));
  for (const TableNode::Column& column : node.columns) {
    origins_[column.id] = {rows, node.rollup == nullptr ? &table : nullptr, column.stored};
  }
  const double share = SelectivityOfAll(node.conditions) * ShareOfTenant(node, rows);
  return {std::max(1.0, rows * share), rows};
}

RowEstimate Estimator::EstimateJoin(const JoinNode& node, RowEstimate left, RowEstimate right) {
  if (!GivesRightColumns(node.kind) || node.kind == JoinKind::kSingle) {
    const bool filters = node.kind == JoinKind::kSemi || node.kind == JoinKind::kAnti;
    return {left.rows * (filters ? kUnknownSelectivity : 1), left.read};
  }
  double selectivity = 1;  // The parts of a key are seldom independent.
  for (const ExprPtr& each : node.conditions)
    selectivity = std::min(selectivity, Selectivity(*each));
  return {
      std::max({left.rows * right.rows * selectivity, KeepsUnmatchedLeft(node.kind) ? left.rows : 0,
                KeepsUnmatchedRight(node.kind) ? right.rows : 0}),
      std::max(left.read, right.read)};
}

void Estimator::Trace(std::span<const Computed> columns, double rows) {
  for (const auto& [id, expr] : columns) {
    const auto source = expr->is_column() ? origins_.find(expr->column) : origins_.end();
    origins_[id] = source != origins_.end() ? Origin(source->second) : Origin{rows};
  }
}

double Estimator::DistinctValues(const Expr& expr) {
  constexpr double kUnknownValues = 100;
  double values = 1;
  for (const ColumnId id : ColumnsOf(expr)) {
    const auto found = origins_.find(id);
    if (found == origins_.end()) return kUnknownValues;
    const auto& [rows, table, stored] = found->second;
    values *= table != nullptr ? DistinctStoredValues(*table, stored, rows) : rows;
  }
  return std::clamp(values, 1.0, expr.type == TypeId::kBoolean ? 2 : kMostRows);
}

double Estimator::Selectivity(const Expr& condition) {
  CheckStack();
  const std::vector<ExprPtr>& args = condition.args;
  if (condition.Calls("=")) return 1 / std::max(DistinctValues(*args[0]), DistinctValues(*args[1]));
  if (condition.Calls("<>")) return 1;
  if (condition.Calls("is_distinct")) {
    return 1 - 1 / std::max(DistinctValues(*args[0]), DistinctValues(*args[1]));
  }
  if (condition.Calls("in")) {
    return std::min(1.0, static_cast<double>(args.size() - 1) / DistinctValues(*args[0]));
  }
  if (condition.Calls("not")) return 1 - Selectivity(*args[0]);
  if (condition.Calls("and")) return SelectivityOfAll(args);
  if (!condition.Calls("or")) return kUnknownSelectivity;
  double failing = 1;
  for (const ExprPtr& arg : args) failing *= 1 - Selectivity(*arg);
  return 1 - failing;
}

double Estimator::SelectivityOfAll(std::span<const ExprPtr> conditions) {
  double selectivity = 1;
  for (const ExprPtr& condition : conditions) selectivity *= Selectivity(*condition);
  return selectivity;
}

}  // namespace quern::internal
