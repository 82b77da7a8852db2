#include "exec/scan/segment_filter.h"

#include <algorithm>

#include "base/error.h"
#include "exec/scan/integer_bits.h"
#include "exec/scan/term_reader.h"

namespace quern::internal {
namespace {

// std::partition_point, for codes that are not in the processor's cache: it tests eight at a time,
// so that their misses overlap.
template <typename Code, typename Passes>
uint32_t FirstFailing(const Code* codes, Stretch stretch, Passes passes) {
  constexpr uint32_t kWays = 8;
  while (stretch.rows() > 0) {
    const auto step = static_cast<uint32_t>(CeilDiv(stretch.rows(), kWays));
    uint32_t passed = 0;
    for (uint32_t row = stretch.from + step - 1; row < stretch.to; row += step) {
      passed += passes(codes[row]);
    }
    stretch.from += passed * step;
    stretch.to = std::min(stretch.to, stretch.from + step - 1);
  }
  return stretch.from;
}

}  // namespace

SegmentFilter::SegmentFilter(const LiveSegment& live, const ScanConditions& conditions,
                             const Context& context)
    : live_(live), conditions_(conditions) {
  const Segment& segment = *live.segment;
  sets_.reserve(conditions.ranged.size() + conditions.lone.size());
  for (const ScanConditions::Ranged& ranged : conditions.ranged) {
    const SegmentColumn* column = segment.FindColumn(ranged.column.id);
    const Type type = ranged.column.type;
    if (column != nullptr &&
        (column->type() == type || (IsInteger(column->type()) && IsInteger(type)))) {
      sets_.emplace_back(*column, ranged.values, context);
    } else {
      leftovers_.insert(leftovers_.end(), ranged.conditions.begin(), ranged.conditions.end());
    }
  }

  const size_t rows = segment.info().rows;
  for (uint32_t block = 0; block * kBlockRows < rows; ++block) {
    const auto rules_out = [block](const CodeSet& set) {
      return set.Judge(block) == CodeSet::Verdict::kNone;
    };
    if (std::any_of(sets_.begin(), sets_.end(), rules_out)) continue;
    Candidate candidate = {
        {block, 0, static_cast<uint32_t>(std::min(kBlockRows, rows - block * kBlockRows))}};
    SearchSortKey(candidate);
    if (candidate.stretch.rows() == 0) continue;
    candidates_.push_back(candidate);
    rows_ += candidate.stretch.rows();
  }
}

// A column of the sort key is in order wherever those before it have one value.
void SegmentFilter::SearchSortKey(Candidate& candidate) const {
  if (sets_.empty()) return;
  Stretch& stretch = candidate.stretch;
  for (const ColumnId id : live_.segment->info().sort_key) {
    const SegmentColumn* column = live_.segment->FindColumn(id);
    QUERN_CHECK(column != nullptr);
    const BlockStats& stats = column->stats(stretch.block);
    if (stats.is_constant()) continue;
    const auto set = std::find_if(sets_.begin(), sets_.end(),
                                  [column](const CodeSet& s) { return &s.column() == column; });
    if (set == sets_.end() || set->Judge(stretch.block) == CodeSet::Verdict::kAll) return;

    const std::span<const CodeRange> ranges = set->RangesMeeting(stats.low, stats.top);
    const uint64_t low = std::max(ranges.front().low, stats.low) - stats.low;
    const uint64_t high = std::min(ranges.back().high, stats.top) - stats.low;
    const Block block = column->ReadBlock(stretch.block);
    simd::WithCodes(block.codes(), [&](const auto* codes) {
      stretch.from = FirstFailing(codes, stretch, [low](uint64_t code) { return code < low; });
      // The end is usually near, on lines of memory that the first search has fetched.
      constexpr uint32_t kNear = 512;
      if (stretch.rows() > kNear && codes[stretch.from + kNear] > high)
        stretch.to = stretch.from + kNear;
      stretch.to = FirstFailing(codes, stretch, [high](uint64_t code) { return code <= high; });
    });
    const auto number = static_cast<size_t>(set - sets_.begin());
    if (ranges.size() == 1 && number < 64) candidate.settled |= uint64_t{1} << number;
    if (low != high || stretch.rows() == 0) return;
  }
}

void SegmentFilter::TabulateConditions(bool use_indexes, const Context& context) {
  // Leftovers keep the order in which they were written, since one may be there to guard the next.
  size_t rest_left_over = 0;
  const auto leave_rest_up_to = [&](size_t end) {
    while (rest_left_over < end) leftovers_.push_back(conditions_.rest[rest_left_over++]);
  };
  for (const ScanConditions::Lone& lone : conditions_.lone) {
    leave_rest_up_to(lone.rest_before);
    const SegmentColumn* column = live_.segment->FindColumn(lone.column.id);
    const IntegerBits* bits = IntegerBits::OfCondition(*lone.condition);
    if (bits != nullptr && column != nullptr && column->type() == lone.column.type) {
      if (const std::optional<simd::BitTest> test = bits->TestOf(column->coding())) {
        sets_.emplace_back(*column, *test, bits->density());
        continue;
      }
    }
    if (use_indexes && column != nullptr && column->type() == lone.column.type) {
      if (std::optional<ListFilter> filter = ListFilter::Of(*lone.condition, *column, rows_)) {
        list_filters_.push_back(*std::move(filter));
        continue;
      }
    }
    std::optional<Vector> truth;
    if (column != nullptr && column->type() == lone.column.type &&
        column->code_count() <= rows_ / 2) {
      truth = TryForEach(*lone.of_first, *column->ReadDictionary(context), context);
    }
    if (truth) {
      sets_.emplace_back(*column, *truth);
    } else {
      leftovers_.push_back(lone.condition);
    }
  }
  leave_rest_up_to(conditions_.rest.size());
  // What cannot fail guards all the others.
  std::stable_partition(leftovers_.begin(), leftovers_.end(),
                        [](const ExprPtr& condition) { return !condition->can_fail; });
}

Selection SegmentFilter::Select(size_t candidate, Selector& selector, const CodeSet* also) const {
  const auto [stretch, settled] = candidates_[candidate];
  absl::InlinedVector<const CodeSet*, 8> tests;
  const auto some_pass = [&, block = stretch.block](const CodeSet& set) {
    const CodeSet::Verdict verdict = set.Judge(block);
    if (verdict == CodeSet::Verdict::kSome) tests.push_back(&set);
    return verdict != CodeSet::Verdict::kNone;
  };
  if (also != nullptr && !some_pass(*also)) return {};
  for (size_t i = 0; i < sets_.size(); ++i) {
    const bool is_settled = i < 64 && (settled >> i & 1) != 0;
    if (!is_settled && !some_pass(sets_[i])) return {};
  }
  std::vector<uint32_t> deleted;
  if (live_.deleted != nullptr) {
    const auto start = static_cast<uint32_t>(stretch.block * kBlockRows);
    deleted = live_.deleted->Members(start + stretch.from, start + stretch.to);
  }
  if (list_filters_.empty()) return selector.Select(stretch, tests, deleted);
  std::vector<uint64_t> among(kBlockRows / 64, ~uint64_t{0});
  for (const ListFilter& filter : list_filters_) filter.Narrow(stretch.block, among.data());
  return selector.Select(stretch, tests, deleted, among.data());
}

}  // namespace quern::internal
