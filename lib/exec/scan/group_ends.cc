#include "exec/scan/group_ends.h"

#include <algorithm>

#include "exec/runs.h"

namespace quern::internal {

bool LeavesFewRows(const GroupEnds& ends, const Segment& segment) {
  constexpr size_t kLeastRowsPerKeptRow = 64;
  const SegmentInfo& info = segment.info();
  return info.sort_key.size() >= 2 && info.sort_key[1] == ends.order &&
         segment.FindColumn(info.sort_key[0])->code_count() <=
             info.rows / kLeastRowsPerKeptRow / (ends.first + ends.last);
}

GroupEndSeeker::GroupEndSeeker(const GroupEnds& ends, const Segment& segment, BlockReader& blocks,
                               InstructionSet instruction_set)
    : ends_(ends), blocks_(blocks), instruction_set_(instruction_set) {
  const std::vector<ColumnId>& sort_key = segment.info().sort_key;
  const auto order = std::ranges::find(sort_key, ends.order);
  if (order == sort_key.end()) return;

  std::vector<ColumnId> ids(sort_key.begin(), order);
  for (const ColumnId key : ends.keys) {
    if (std::ranges::count(ids, key) == 0) ids.push_back(key);
  }
  // A column that the segment lacks has one value throughout.
  for (const ColumnId id : ids) run_columns_.push_back(segment.FindColumn(id));
  for (const ColumnId id : ends.not_null) not_null_.push_back(segment.FindColumn(id));
  std::erase(run_columns_, nullptr);
  std::erase(not_null_, nullptr);

  // Ties are found by comparing codes, which rules out floats: 0.0 and -0.0 tie, but differ in
  // code.
  const SegmentColumn* column = segment.FindColumn(ends.order);
  if (column->coding().kind == Coding::Kind::kInteger) order_ = column;
}

void GroupEndSeeker::FindRunEnds(const Selection& rows) {
  run_ends_.clear();
  for (const SegmentColumn* column : run_columns_) {
    if (column->stats(rows.block).is_constant()) continue;
    const auto known = std::ssize(run_ends_);
    const BlockReader::Unpacked unpacked = blocks_.Unpack(*column, rows);
    simd::WithCodes(unpacked.codes, [&](const auto* codes) {
      const uint16_t* positions = unpacked.positions;
      if (positions == nullptr) {
        AppendChanges(codes, rows.count, instruction_set_, run_ends_);
        return;
      }
      for (uint32_t i = 1; i < rows.count; ++i) {
        if (codes[positions[i]] != codes[positions[i - 1]]) run_ends_.push_back(i);
      }
    });
    std::inplace_merge(run_ends_.begin(), run_ends_.begin() + known, run_ends_.end());
    run_ends_.erase(std::unique(run_ends_.begin(), run_ends_.end()), run_ends_.end());
  }
  run_ends_.push_back(rows.count);
}

Selection GroupEndSeeker::Trim(const Selection& rows) {
  const auto has_nulls = [&](const SegmentColumn* column) {
    return column->stats(rows.block).top == column->coding().null_code;
  };
  if (order_ == nullptr || order_->stats(rows.block).is_constant() || has_nulls(order_) ||
      std::ranges::any_of(not_null_, has_nulls)) {
    return rows;
  }
  FindRunEnds(rows);
  if (run_ends_.size() * (ends_.first + ends_.last) > rows.count / 2) {
    if (rows.count >= kBatchRows) order_ = nullptr;
    return rows;
  }

  const simd::PackedCodes codes = blocks_.Read(*order_, rows);
  const auto ties_with_previous = [&](size_t i) { return codes[rows[i]] == codes[rows[i - 1]]; };
  kept_.clear();
  for (size_t begin = 0; const size_t end : run_ends_) {
    size_t first_end = std::min(begin + ends_.first, end);
    while (first_end > begin && first_end < end && ties_with_previous(first_end)) ++first_end;
    size_t last_begin = end - std::min(ends_.last, end - first_end);
    while (last_begin > first_end && last_begin < end && ties_with_previous(last_begin)) {
      --last_begin;
    }
    for (size_t i = begin; i < first_end; ++i) kept_.push_back(rows[i]);
    for (size_t i = last_begin; i < end; ++i) kept_.push_back(rows[i]);
    begin = end;
  }
  const size_t count = kept_.size();
  kept_.resize(count + simd::kPositionSlack);
  return {rows.block, count, kept_.data()};
}

}  // namespace quern::internal
