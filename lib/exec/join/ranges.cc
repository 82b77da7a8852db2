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

// Calls cut(row, place) with the first of the row's places whose value is above its limit or, for
// a lower bound, not below it.
template <bool kUpper, typename Cut>
void SearchPlaces(const Vector& values, const Vector& limits, std::span<const uint32_t> firsts,
                  std::span<const uint32_t> ends, Cut cut) {
  WithPhysical(values.type(), [&]<typename T>(T) {
    const T* known = values.values<T>();
    const uint8_t* nulls = values.nulls();
    for (size_t row = 0; row < firsts.size(); ++row) {
      if (limits.IsNull(row) || firsts[row] >= ends[row]) continue;
      const T limit = limits.values<T>()[row];
      const auto places = std::views::iota(firsts[row], ends[row]);
      cut(row, *std::ranges::partition_point(places, [&](uint32_t place) {
            if (nulls != nullptr && nulls[place] != 0) return kUpper;
            return kUpper ? !Less(limit, known[place]) : Less(known[place], limit);
          }));
    }
  });
}

}  // namespace

std::optional<JoinRanges> JoinRanges::Of(const JoinTerms& terms, const JoinTable& table,
                                         const Batch& right, const Context& context) {
  if ((!terms.upper && !terms.lower) || table.HasShortChains()) return std::nullopt;
  const auto edge_of = [&](const std::optional<JoinBound>& bound) -> std::optional<Edge> {
    if (!bound) return std::nullopt;
    std::optional<Vector> values = BoundValues(*bound->right, right, context);
    return values ? std::optional(Edge{*bound, *std::move(values)}) : std::nullopt;
  };
  JoinRanges ranges;
  ranges.upper_ = edge_of(terms.upper);
  ranges.lower_ = edge_of(terms.lower);
  if (!ranges.upper_ && !ranges.lower_) return std::nullopt;
  ranges.Order(table, right.rows, context);
  return ranges;
}

void JoinRanges::Order(const JoinTable& table, size_t size, const Context& context) {
  const auto can_pass = [](const std::optional<Edge>& edge, uint32_t row) {
    return !edge || edge->bound.nulls_may_pass || !edge->values.IsNull(row);
  };
  chains_.resize(size);
  Vector heads = Vector::Flat(TypeId::kBigInt, size);
  for (const uint32_t head : table.FirstRows()) {
    const auto first = static_cast<uint32_t>(rows_.size());
    for (uint32_t row = head; row != JoinTable::kNoRow; row = table.Next(row)) {
      if (!can_pass(upper_, row) || !can_pass(lower_, row)) continue;
      heads.mutable_values<int64_t>()[rows_.size()] = first;
      rows_.push_back(row);
    }
    chains_[head] = {first, static_cast<uint32_t>(rows_.size())};
  }
  if (rows_.empty()) return;

  const Vector& ordering = upper_ ? upper_->values : lower_.value().values;
  const SortKey keys[] = {{0}, {.column = 1, .nulls_first = upper_.has_value()}};
  std::vector<uint32_t> order = OrderRows(
      {{heads.Slice(0, rows_.size()), ordering.Take(rows_)}, rows_.size()}, keys, context);
  for (uint32_t& place : order) place = rows_[place];
  rows_ = order;

  if (upper_) upper_->values = upper_->values.Take(rows_);
  if (!lower_) return;
  for (size_t place = 1; place < order.size(); ++place) {
    if (std::cmp_not_equal(heads.values<int64_t>()[place], place) &&
        CompareRows(lower_->values, order[place], lower_->values, order[place - 1]) < 0) {
      order[place] = order[place - 1];
    }
  }
  lower_->values = lower_->values.Take(order);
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
  if (const std::optional<Vector> limits = upper_ ? limits_of(*upper_) : std::nullopt) {
    SearchPlaces<true>(upper_->values, *limits, firsts, ends,
                       [ends](size_t row, uint32_t place) { ends[row] = place; });
  }
  if (const std::optional<Vector> limits = lower_ ? limits_of(*lower_) : std::nullopt) {
    SearchPlaces<false>(lower_->values, *limits, firsts, ends,
                        [firsts](size_t row, uint32_t place) { firsts[row] = place; });
  }
  for (size_t row = 0; row < firsts.size(); ++row) {
    if (firsts[row] >= ends[row]) firsts[row] = JoinTable::kNoRow;
  }
}

}  // namespace quern::internal
