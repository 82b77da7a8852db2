#include "exec/scan/segment_filter.h"

#include <algorithm>

#include "base/error.h"
#include "exec/scan/integer_bits.h"
#include "exec/scan/scan_expressions.h"
#include "exec/scan/try_evaluate.h"

namespace quern::internal {
namespace {

// std::partition_point, for codes that are not in the processor's cache: it tests eight at a time,
// so that their misses overlap.
template <typename Passes>
uint32_t FirstFailing(simd::PackedCodes codes, BlockRange range, Passes passes) {
  constexpr uint32_t kWays = 8;
  while (range.rows() > 0) {
    const auto step = static_cast<uint32_t>(CeilDiv(range.rows(), kWays));
    uint32_t passed = 0;
    for (uint32_t row = range.from + step - 1; row < range.to; row += step) {
      passed += passes(codes[row]);
    }
    range.from += passed * step;
    range.to = std::min(range.to, range.from + step - 1);
  }
  return range.from;
}

// Cuts off the parts at either end of the range that cannot hold a match.
void TrimToParts(BlockRange& range, const std::vector<bool>& may_hold, uint32_t part_rows) {
  const auto is_ruled_out = [&](size_t row) {
    return range.rows() > 0 && !may_hold[(range.block * kBlockRows + row) / part_rows];
  };
  while (is_ruled_out(range.from)) {
    range.from = std::min(range.to, (range.from / part_rows + 1) * part_rows);
  }
  while (is_ruled_out(range.to - 1)) range.to = (range.to - 1) / part_rows * part_rows;
}

bool IsOneInstant(const CodeSet& set) {
  if (set.column().type() != TypeId::kTimestamp) return false;
  const std::span<const CodeRange> ranges = set.RangesMeeting(0, set.column().coding().null_code);
  return ranges.size() == 1 && ranges.front().low == ranges.front().high;
}

}  // namespace

SegmentFilter::SegmentFilter(const LiveSegment& live, const ScanConditions& conditions,
                             bool use_indexes, const Context& context)
    : live_(live), conditions_(conditions), use_indexes_(use_indexes) {
  sets_.reserve(conditions.ranged.size() + conditions.single_column.size());
  const auto add = [&](const ScanConditions::Ranged& ranged) {
    if (std::optional<CodeSet> set = SetOfValues(ranged.column, ranged.values, context)) {
      sets_.push_back(*std::move(set));
    } else {
      without_sets_.push_back(&ranged);
    }
  };
  std::vector<const ScanConditions::Ranged*> of_ids;
  for (const ScanConditions::Ranged& ranged : conditions.ranged) {
    const SegmentColumn* column = live.segment->FindColumn(ranged.column.id);
    const bool is_id =
        column != nullptr && column->coding().kind == Coding::Kind::kUnsortedDictionary;
    is_id ? of_ids.push_back(&ranged) : add(ranged);
  }
  // Finding the code of an id decodes a chunk of its dictionary. A lookup by primary key knows the
  // event's time, which may leave so few rows that reading their ids is much cheaper.
  if (!of_ids.empty() && !live.segment->store().is_remote() &&
      std::ranges::any_of(sets_, IsOneInstant)) {
    constexpr size_t kFewRows = 16;
    SearchSortKey(context.instruction_set);
    if (rows_ <= kFewRows) {
      without_sets_.insert(without_sets_.end(), of_ids.begin(), of_ids.end());
      return;
    }
    has_skipped_blocks_ = has_searched_sort_key_ = false;
  }
  for (const ScanConditions::Ranged* ranged : of_ids) add(*ranged);
}

void SegmentFilter::SkipBlocks() {
  if (has_skipped_blocks_) return;
  candidates_.clear();
  const size_t rows = live_.segment->info().rows;
  for (uint32_t block = 0; block * kBlockRows < rows; ++block) {
    const auto rules_out = [block](const CodeSet& set) {
      return set.Classify(block) == CodeSet::Verdict::kNone;
    };
    if (std::ranges::any_of(sets_, rules_out)) continue;
    candidates_.push_back(
        {{block, 0, static_cast<uint32_t>(std::min(kBlockRows, rows - block * kBlockRows))}});
  }
  for (const CodeSet& set : sets_) {
    if (!use_indexes_ || candidates_.empty()) break;
    const std::vector<uint64_t> hashes = set.IndexHashes();
    if (hashes.empty()) continue;
    const SkipIndex& index = *set.column().skip_index();
    const std::vector<bool> may_hold = index.Search(hashes);
    for (Candidate& candidate : candidates_)
      TrimToParts(candidate.range, may_hold, index.part_rows());
    DropEmptyCandidates();
  }
  has_skipped_blocks_ = true;
}

void SegmentFilter::SearchSortKey(InstructionSet instruction_set) {
  if (has_searched_sort_key_) return;
  SkipBlocks();
  if (!sets_.empty()) {
    BlockReader blocks(instruction_set);
    for (Candidate& candidate : candidates_) Narrow(candidate, blocks);
  }
  DropEmptyCandidates();
  has_searched_sort_key_ = true;
}

void SegmentFilter::SkipBlocksOutside(const CodeSet& set) {
  for (Candidate& candidate : candidates_) {
    BlockRange& range = candidate.range;
    if (set.Classify(range.block) == CodeSet::Verdict::kNone) range.to = range.from;
  }
  DropEmptyCandidates();
}

void SegmentFilter::DropEmptyCandidates() {
  std::erase_if(candidates_, [](const Candidate& each) { return each.range.rows() == 0; });
  rows_ = 0;
  for (const Candidate& candidate : candidates_) rows_ += candidate.range.rows();
}

// A column of the sort key is in order wherever those before it have one value.
void SegmentFilter::Narrow(Candidate& candidate, BlockReader& blocks) const {
  BlockRange& range = candidate.range;
  for (const ColumnId id : live_.segment->info().sort_key) {
    const SegmentColumn* column = live_.segment->FindColumn(id);
    QUERN_CHECK(column != nullptr);
    const BlockStats& stats = column->stats(range.block);
    if (stats.is_constant()) continue;
    const auto set = std::find_if(sets_.begin(), sets_.end(),
                                  [column](const CodeSet& s) { return &s.column() == column; });
    if (set == sets_.end() || set->Classify(range.block) == CodeSet::Verdict::kAll ||
        range.rows() == 0) {
      return;
    }

    const std::span<const CodeRange> ranges = set->RangesMeeting(stats.low, stats.top);
    const uint64_t low = std::max(ranges.front().low, stats.low) - stats.low;
    const uint64_t high = std::min(ranges.back().high, stats.top) - stats.low;
    const simd::PackedCodes codes = blocks.Read(*column, range.all());
    range.from = FirstFailing(codes, range, [low](uint64_t code) { return code < low; });
    // The end is usually near, on lines of memory that the first search has fetched.
    constexpr uint32_t kNear = 512;
    if (range.rows() > kNear && codes[range.from + kNear] > high) {
      range.to = range.from + kNear;
    }
    range.to = FirstFailing(codes, range, [high](uint64_t code) { return code <= high; });
    const auto number = static_cast<size_t>(set - sets_.begin());
    if (ranges.size() == 1 && number < 64) candidate.settled |= uint64_t{1} << number;
    if (low != high) return;
  }
}

std::optional<CodeSet> SegmentFilter::SetOfValues(const StoredColumn& stored,
                                                  const ValueRanges& values,
                                                  const Context& context) const {
  const SegmentColumn* column = live_.segment->FindColumn(stored.id);
  if (column == nullptr) return std::nullopt;
  const bool are_integers = IsInteger(column->type()) && IsInteger(stored.type);
  if (column->type() != stored.type && !are_integers) return std::nullopt;
  return CodeSet::OfValues(*column, values, context);
}

std::optional<CodeSet> SegmentFilter::Tabulate(const StoredColumn& stored, const ExprPtr& condition,
                                               const Context& context) const {
  const SegmentColumn* column = live_.segment->FindColumn(stored.id);
  if (column == nullptr || column->type() != stored.type || !PaysToTabulate(*column, rows_)) {
    return std::nullopt;
  }
  const ExprPtr of_first = RenumberColumns(condition, [](ColumnId) { return ColumnId{0}; });
  return CodeSet::OfCondition(*column, *of_first, context);
}

void SegmentFilter::AddSetOrResidual(const StoredColumn& stored, const ExprPtr& condition,
                                     const Context& context) {
  if (std::optional<CodeSet> set = Tabulate(stored, condition, context)) {
    sets_.push_back(*std::move(set));
  } else {
    residuals_.push_back(condition);
  }
}

void SegmentFilter::AddFormulaOrResidual(const ExprPtr& condition, const Context& context) {
  const auto make_set = [&](const ExprPtr& test) {
    const StoredColumn stored = FindStored(conditions_.columns, ColumnsOf(*test)[0]);
    const std::optional<ValueRanges> values = RangesOf(*test);
    std::optional<CodeSet> set = values ? SetOfValues(stored, *values, context) : std::nullopt;
    return set ? std::move(set) : Tabulate(stored, test, context);
  };
  if (std::optional<MaskFormula> formula = MaskFormula::Of(condition, make_set)) {
    formulas_.push_back(*std::move(formula));
  } else {
    residuals_.push_back(condition);
  }
}

void SegmentFilter::TabulateConditions(const Context& context) {
  for (const ScanConditions::Ranged* ranged : without_sets_) {
    for (const ExprPtr& condition : ranged->conditions) {
      AddSetOrResidual(ranged->column, condition, context);
    }
  }
  // Residuals keep the order in which they were written, since one may be there to guard the next.
  size_t next_of_rest = 0;
  const auto add_rest_up_to = [&](size_t end) {
    while (next_of_rest < end) AddFormulaOrResidual(conditions_.rest[next_of_rest++], context);
  };
  for (const ScanConditions::SingleColumn& single : conditions_.single_column) {
    add_rest_up_to(single.rest_before);
    const SegmentColumn* column = live_.segment->FindColumn(single.column.id);
    const IntegerBits* bits = IntegerBits::OfCondition(*single.condition);
    if (bits != nullptr && column != nullptr && column->type() == single.column.type) {
      if (const std::optional<simd::BitTest> test = bits->TestOf(column->coding())) {
        sets_.emplace_back(*column, *test, bits->density());
        continue;
      }
    }
    if (use_indexes_ && column != nullptr && column->type() == single.column.type) {
      if (std::optional<ListFilter> filter = ListFilter::Of(*single.condition, *column, rows_)) {
        list_filters_.push_back(*std::move(filter));
        continue;
      }
    }
    AddSetOrResidual(single.column, single.condition, context);
  }
  add_rest_up_to(conditions_.rest.size());
  // What cannot fail guards all the others.
  std::stable_partition(residuals_.begin(), residuals_.end(),
                        [](const ExprPtr& condition) { return !condition->can_fail; });
}

bool SegmentFilter::Tests(size_t candidate, size_t set) const {
  return !candidates_[candidate].IsSettled(set) &&
         sets_[set].Classify(RangeOf(candidate).block) == CodeSet::Verdict::kSome;
}

Selection SegmentFilter::Select(size_t candidate, Selector& selector, const CodeSet* also) const {
  const BlockRange range = RangeOf(candidate);
  absl::InlinedVector<const CodeSet*, 8> tests;
  const auto some_pass = [&](const CodeSet& set) {
    const CodeSet::Verdict verdict = set.Classify(range.block);
    if (verdict == CodeSet::Verdict::kSome) tests.push_back(&set);
    return verdict != CodeSet::Verdict::kNone;
  };
  if (also != nullptr && !some_pass(*also)) return {};
  for (size_t i = 0; i < sets_.size(); ++i) {
    if (!candidates_[candidate].IsSettled(i) && !some_pass(sets_[i])) return {};
  }
  absl::InlinedVector<const MaskFormula*, 2> formulas;
  for (const MaskFormula& formula : formulas_) {
    const CodeSet::Verdict verdict = formula.Classify(range.block);
    if (verdict == CodeSet::Verdict::kNone) return {};
    if (verdict == CodeSet::Verdict::kSome) formulas.push_back(&formula);
  }

  std::vector<uint32_t> deleted;
  if (live_.deleted != nullptr) {
    const auto start = static_cast<uint32_t>(range.block * kBlockRows);
    deleted = live_.deleted->Members(start + range.from, start + range.to);
  }
  if (list_filters_.empty() && formulas.empty()) return selector.Select(range, tests, deleted);
  std::vector<uint64_t> among(kBlockRows / 64, ~uint64_t{0});
  for (const ListFilter& filter : list_filters_) {
    filter.Narrow(range.block, selector.blocks(), among.data());
  }
  for (const MaskFormula* formula : formulas) formula->Narrow(range, selector, among.data());
  return selector.Select(range, tests, deleted, among.data());
}

}  // namespace quern::internal
