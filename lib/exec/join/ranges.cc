#include "exec/join/ranges.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "exec/sort/row_order.h"
#include "function/evaluate.h"

namespace quern::internal {
namespace {

// Nothing if it fails, since it may do so only for rows that the other conditions rule out.
std::optional<Vector> BoundValues(const Expr& side, const Batch& rows, const Context& context) {
  try {
    return Evaluate(side, rows, context).Flatten();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kData) throw;
    return std::nullopt;
  }
}

// Calls cut(row, place) with the first of the row's places at which passing the bound is no longer
// `passes_at_first`. A NULL among the values passes.
template <typename Cut>
void SearchPlaces(const JoinBound& bound, bool passes_at_first, const Vector& values,
                  const Vector& limits, std::span<const uint32_t> firsts,
                  std::span<const uint32_t> ends, Cut cut) {
  WithPhysical(values.type(), [&]<typename T>(T) {
    const T* known = values.values<T>();
    const uint8_t* nulls = values.nulls();
    for (size_t row = 0; row < firsts.size(); ++row) {
      if (limits.IsNull(row) || firsts[row] >= ends[row]) continue;
      const T limit = limits.values<T>()[row];
      const auto places = std::views::iota(firsts[row], ends[row]);
      cut(row, *std::ranges::partition_point(places, [&](uint32_t place) {
            if (nulls != nullptr && nulls[place] != 0) return passes_at_first;
            const T low = bound.is_upper ? known[place] : limit;
            const T high = bound.is_upper ? limit : known[place];
            return (bound.is_strict ? Less(low, high) : !Less(high, low)) == passes_at_first;
          }));
    }
  });
}

}  // namespace

std::optional<JoinRanges> JoinRanges::Of(const JoinTerms& terms, const JoinTable& table,
                                         const Batch& right, const Context& context) {
  if ((!terms.upper && !terms.lower) || table.HasShortChains()) return std::nullopt;
  std::vector<Edge> edges;
  for (const std::optional<JoinBound>* bound : {&terms.upper, &terms.lower, &terms.another}) {
    if (!*bound || edges.size() == 2) continue;
    std::optional<Vector> values = BoundValues(*(*bound)->right, right, context);
    if (values) edges.push_back({**bound, *std::move(values)});
  }
  if (edges.empty()) return std::nullopt;
  JoinRanges ranges;
  ranges.ordering_ = std::move(edges[0]);
  if (edges.size() > 1) ranges.second_ = std::move(edges[1]);
  ranges.Order(table, right.rows, context);
  return ranges;
}

void JoinRanges::Order(const JoinTable& table, size_t size, const Context& context) {
  const auto can_pass = [](const Edge& edge, uint32_t row) {
    return edge.bound.nulls_may_pass || !edge.values.IsNull(row);
  };
  chains_.resize(size);
  Vector heads = Vector::Flat(TypeId::kBigInt, size);
  for (const uint32_t head : table.FirstRows()) {
    const auto first = static_cast<uint32_t>(rows_.size());
    for (uint32_t row = head; row != JoinTable::kNoRow; row = table.Next(row)) {
      if (!can_pass(ordering_, row) || (second_ && !can_pass(*second_, row))) continue;
      heads.mutable_values<int64_t>()[rows_.size()] = first;
      rows_.push_back(row);
    }
    chains_[head] = {first, static_cast<uint32_t>(rows_.size())};
  }
  if (rows_.empty()) return;

  const SortKey keys[] = {
      {0}, {.column = 1, .descending = !ordering_.bound.is_upper, .nulls_first = true}};
  std::vector<uint32_t> order = OrderRows(
      {{heads.Slice(0, rows_.size()), ordering_.values.Take(rows_)}, rows_.size()}, keys, context);
  for (uint32_t& place : order) place = rows_[place];
  rows_ = order;

  ordering_.values = ordering_.values.Take(rows_);
  if (!second_) return;
  const auto passes_more_easily = [&edge = *second_](uint32_t row, uint32_t other) {
    if (edge.values.IsNull(row) || edge.values.IsNull(other)) return edge.values.IsNull(row);
    const int comparison = CompareRows(edge.values, row, edge.values, other);
    return edge.bound.is_upper ? comparison < 0 : comparison > 0;
  };
  for (size_t place = 1; place < order.size(); ++place) {
    if (std::cmp_not_equal(heads.values<int64_t>()[place], place) &&
        passes_more_easily(order[place - 1], order[place])) {
      order[place] = order[place - 1];
    }
  }
  second_->values = second_->values.Take(order);
}

void JoinRanges::Narrow(const Batch& left, std::span<uint32_t> firsts, std::span<uint32_t> ends,
                        const Context& context) const {
  for (size_t row = 0; row < firsts.size(); ++row) {
    const Places places = firsts[row] == JoinTable::kNoRow ? Places() : chains_[firsts[row]];
    firsts[row] = places.first;
    ends[row] = places.end;
  }
  const auto limits_of = [&](const Edge& edge) {
    std::optional<Vector> limits = BoundValues(*edge.bound.left, left, context);
    if (!limits || edge.bound.nulls_may_pass) return limits;
    for (size_t row = 0; row < firsts.size(); ++row) {
      if (limits->IsNull(row)) ends[row] = firsts[row];
    }
    return limits;
  };
  if (const std::optional<Vector> limits = limits_of(ordering_)) {
    SearchPlaces(ordering_.bound, /*passes_at_first=*/true, ordering_.values, *limits, firsts, ends,
                 [ends](size_t row, uint32_t place) { ends[row] = place; });
  }
  if (const std::optional<Vector> limits = second_ ? limits_of(*second_) : std::nullopt) {
    SearchPlaces(second_->bound, /*passes_at_first=*/false, second_->values, *limits, firsts, ends,
                 [firsts](size_t row, uint32_t place) { firsts[row] = place; });
  }
  for (size_t row = 0; row < firsts.size(); ++row) {
    if (firsts[row] >= ends[row]) firsts[row] = JoinTable::kNoRow;
  }
}

}  // namespace quern::internal
