#include "exec/join/null_matcher.h"

#include <algorithm>
#include <limits>

#include "exec/project.h"
#include "exec/stream.h"

namespace quern::internal {
namespace {

// The left and the right operand, if `test` compares a value of each input.
std::optional<std::pair<ExprPtr, ExprPtr>> ComparedValues(const Expr& test, IsLeftColumn is_left) {
  constexpr std::string_view kComparisons[] = {"=", "<>", "<", "<=", ">", ">="};
  if (!test.deterministic ||
      std::ranges::none_of(kComparisons, [&](auto name) { return test.Calls(name); })) {
    return std::nullopt;
  }
  for (const size_t i : {0, 1}) {
    if (!SidesOf(*test.args[i], is_left).right && !SidesOf(*test.args[1 - i], is_left).left) {
      return std::pair(test.args[i], test.args[1 - i]);
    }
  }
  return std::nullopt;
}

}  // namespace

NullMatcher::NullMatcher(const JoinSpec& spec, Batch right, const Context& context)
    : context_(context),
      left_columns_(spec.left_types.size()),
      right_(std::move(right)),
      conditions_(spec.conditions),
      memory_(context.memory) {
  std::vector<ExprPtr> right_values;
  for (const ExprPtr& part : Conjuncts(spec.mark_test)) {
    const auto values = ComparedValues(*part, [&](ColumnId id) { return id < left_columns_; });
    if (values && fields_.size() < std::numeric_limits<NullMask>::digits) {
      fields_.push_back(part);
      left_values_.push_back(values->first);
      right_values.push_back(
          RenumberColumns(values->second, [&](ColumnId id) { return id - left_columns_; }));
    } else {
      has_other_parts_ = true;
      conditions_.push_back(MakeCall("is_distinct", {part, MakeConstant(Datum::Boolean(false))}));
    }
  }
  if (right_.rows > 0) right_groups_ = GroupByNulls(right_, right_values, {});
}

NullMatcher::RowsByMask NullMatcher::GroupByNulls(const Batch& batch,
                                                  std::span<const ExprPtr> values,
                                                  std::span<const uint8_t> skipped) const {
  std::vector<NullMask> masks(batch.rows);
  NullMask bit = 1;
  for (const Vector& column : Project(values, batch, context_).columns) {
    for (size_t row = 0; column.nulls() != nullptr && row < batch.rows; ++row) {
      if (column.IsNull(row)) masks[row] |= bit;
    }
    bit <<= 1;
  }
  RowsByMask groups;
  for (uint32_t row = 0; row < batch.rows; ++row) {
    if (skipped.empty() || skipped[row] == 0) groups[masks[row]].push_back(row);
  }
  return groups;
}

const JoinIndex& NullMatcher::IndexFor(NullMask right_nulls, NullMask either_nulls) {
  const std::pair key(right_nulls, either_nulls);
  const MutexLock lock(mutex_);
  if (const auto known = indexes_.find(key); known != indexes_.end()) return known->second;
  std::vector<ExprPtr> conditions = conditions_;
  for (size_t i = 0; i < fields_.size(); ++i) {
    if ((either_nulls >> i & 1) == 0) conditions.push_back(fields_[i]);
  }
  Batch rows = right_.Take(right_groups_.at(right_nulls));
  JoinTerms terms(conditions, left_columns_);
  const size_t bytes = FlatBytes(rows) + rows.rows * JoinTable::BytesPerRow(terms.right_keys);
  memory_.Resize(memory_.bytes() + bytes, "looking up rows that have NULLs with IN");
  // One thread builds it, because pool threads may be waiting for the mutex.
  Context alone = context_;
  alone.pool = nullptr;
  return indexes_.try_emplace(key, std::move(terms), std::move(rows), alone).first->second;
}

void NullMatcher::MarkMatched(const Batch& left, std::span<uint8_t> matched) {
  for (const auto& [left_nulls, rows] : GroupByNulls(left, left_values_, matched)) {
    std::optional<Batch> group;
    std::vector<uint8_t> found(rows.size());
    for (const auto& [right_nulls, right_rows] : right_groups_) {
      if ((left_nulls | right_nulls) == 0 && !has_other_parts_) continue;
      context_.CheckCancelled();
      if (!group) group = left.Take(rows);
      Matcher matcher(IndexFor(right_nulls, left_nulls | right_nulls), context_);
      matcher.Reset(*group);
      matcher.MarkMatched(found);
      if (std::ranges::count(found, 0) == 0) break;
    }
    for (size_t i = 0; i < rows.size(); ++i) matched[rows[i]] = found[i];
  }
}

}  // namespace quern::internal
