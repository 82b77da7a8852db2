#include "function/value_ranges.h"

#include <algorithm>

#include "base/stack.h"

namespace quern::internal {
namespace {

using EdgeSide = ValueEdge::Side;

bool EdgeLess(const ValueEdge& a, const ValueEdge& b) {
  const bool both_finite = !a.value.is_null() && !b.value.is_null();
  const int order = both_finite ? a.value.CompareTo(b.value) : 0;
  return order != 0 ? order < 0 : a.side < b.side;
}

// Sorts the ranges, and joins those that touch.
std::vector<ValueRange> JoinRanges(std::vector<ValueRange> ranges) {
  std::sort(ranges.begin(), ranges.end(),
            [](const ValueRange& a, const ValueRange& b) { return EdgeLess(a.from, b.from); });
  std::vector<ValueRange> joined;
  for (ValueRange& range : ranges) {
    if (joined.empty() || EdgeLess(joined.back().to, range.from)) {
      joined.push_back(std::move(range));
    } else if (EdgeLess(joined.back().to, range.to)) {
      joined.back().to = std::move(range.to);
    }
  }
  return joined;
}

std::vector<ValueRange> GapsBetween(const std::vector<ValueRange>& ranges) {
  std::vector<ValueRange> gaps;
  ValueEdge from = {EdgeSide::kFirst};
  for (const ValueRange& range : ranges) {
    if (EdgeLess(from, range.from)) gaps.push_back({from, range.from});
    from = range.to;
  }
  if (from.side != EdgeSide::kLast) gaps.push_back({from, {EdgeSide::kLast}});
  return gaps;
}

// Where `column <name> value` is true. Nothing if `name` is not a comparison.
std::optional<std::vector<ValueRange>> ComparisonRanges(std::string_view name, const Datum& value) {
  const ValueEdge first = {EdgeSide::kFirst};
  const ValueEdge before = {EdgeSide::kBefore, value};
  const ValueEdge after = {EdgeSide::kAfter, value};
  const ValueEdge last = {EdgeSide::kLast};
  if (name == "=") return {{{before, after}}};
  if (name == "<") return {{{first, before}}};
  if (name == "<=") return {{{first, after}}};
  if (name == ">") return {{{after, last}}};
  if (name == ">=") return {{{before, last}}};
  if (name == "<>") return {{{first, before}, {after, last}}};
  return std::nullopt;
}

std::optional<ValueRanges> RangesWhere(const Expr& condition, bool truth);

std::optional<ValueRanges> JunctionRanges(const Expr& junction, bool truth) {
  const bool needs_all = junction.Calls("and") == truth;
  ValueRanges all = {GapsBetween({}), true};
  ValueRanges any;
  for (const ExprPtr& arg : junction.args) {
    const std::optional<ValueRanges> part = RangesWhere(*arg, truth);
    if (!part) return std::nullopt;
    if (needs_all) {
      all = all.Intersect(*part);
    } else {
      any.ranges.insert(any.ranges.end(), part->ranges.begin(), part->ranges.end());
      any.with_null |= part->with_null;
    }
  }
  return needs_all ? all : ValueRanges{JoinRanges(std::move(any.ranges)), any.with_null};
}

ValueRanges ListRanges(std::span<const ExprPtr> candidates, bool truth) {
  std::vector<ValueRange> points;
  for (const ExprPtr& candidate : candidates) {
    const Datum& value = candidate->constant;
    if (value.is_null() && !truth) return {};
    if (!value.is_null()) points.push_back({{EdgeSide::kBefore, value}, {EdgeSide::kAfter, value}});
  }
  points = JoinRanges(std::move(points));
  return {truth ? std::move(points) : GapsBetween(points)};
}

// The values for which the condition is `truth`. Those for which it is NULL are in neither.
std::optional<ValueRanges> RangesWhere(const Expr& condition, bool truth) {
  CheckStack();
  if (condition.is_column()) return ValueRanges{*ComparisonRanges("=", Datum::Boolean(truth))};
  if (!condition.is_call()) return std::nullopt;
  if (condition.Calls("not")) return RangesWhere(*condition.args[0], !truth);
  if (condition.Calls("and") || condition.Calls("or")) return JunctionRanges(condition, truth);

  if (condition.args.empty() || !condition.args[0]->is_column()) return std::nullopt;
  const std::span<const ExprPtr> constants = std::span(condition.args).subspan(1);
  const Type type = condition.args[0]->type;
  const auto is_comparable = [type](const ExprPtr& arg) {
    return arg->is_constant() && PhysicalOf(arg->type) == PhysicalOf(type) &&
           arg->type.scale() == type.scale();
  };
  if (!std::all_of(constants.begin(), constants.end(), is_comparable)) return std::nullopt;
  if (condition.Calls("is_null"))
    return truth ? ValueRanges{{}, true} : ValueRanges{GapsBetween({})};
  if (condition.Calls("in")) return ListRanges(constants, truth);
  if (constants.size() != 1 || constants[0]->constant.is_null()) return std::nullopt;
  auto ranges = ComparisonRanges(condition.function->name, constants[0]->constant);
  if (!ranges) return std::nullopt;
  return ValueRanges{truth ? *std::move(ranges) : GapsBetween(*ranges)};
}

}  // namespace

bool ValueRanges::Covers(const ValueRanges& other) const {
  const ValueRanges missed = ValueRanges{GapsBetween(ranges), !with_null}.Intersect(other);
  return missed.ranges.empty() && !missed.with_null;
}

ValueRanges ValueRanges::Intersect(const ValueRanges& other) const {
  ValueRanges both = {{}, with_null && other.with_null};
  auto a = ranges.begin();
  auto b = other.ranges.begin();
  while (a != ranges.end() && b != other.ranges.end()) {
    const ValueEdge& from = std::max(a->from, b->from, EdgeLess);
    const ValueEdge& to = EdgeLess(a->to, b->to) ? (a++)->to : (b++)->to;
    if (EdgeLess(from, to)) both.ranges.push_back({from, to});
  }
  return both;
}

std::optional<ValueRanges> RangesOf(const Expr& condition) {
  if (ColumnsOf(condition).size() != 1) return std::nullopt;
  return RangesWhere(condition, /*truth=*/true);
}

}  // namespace quern::internal
