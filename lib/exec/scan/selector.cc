#include "exec/scan/selector.h"

#include <algorithm>

namespace quern::internal {
namespace {

// In bytes scanned: reading one row's code out of order, and looking a code up in a table.
constexpr size_t kCostOfProbe = 40;
constexpr size_t kCostOfLookup = 8;

// Keeps the positions whose code passes. Has no branch to mispredict, so cache misses overlap.
template <typename Passes>
size_t KeepPositions(simd::Codes codes, uint16_t* positions, size_t count, Passes passes) {
  return simd::WithCodes(codes, [&](const auto* data) {
    for (size_t i = 0; i < count; ++i) __builtin_prefetch(data + positions[i], 0, 2);
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const uint16_t position = positions[i];
      positions[kept] = position;
      kept += passes(uint64_t{data[position]});
    }
    return kept;
  });
}

simd::BitTest BitTestOf(const CodeSet& set, size_t block) {
  simd::BitTest test = set.bits()->test;
  test.offset += set.column().stats(block).low;
  return test;
}

}  // namespace

Selection Selector::Select(Stretch stretch, std::span<const CodeSet* const> tests, Rows deleted,
                           const uint64_t* among) {
  if (tests.empty() && deleted.empty() && among == nullptr)
    return {stretch.block, stretch.rows(), nullptr, stretch.from};
  if (room_ == nullptr) room_ = std::make_unique_for_overwrite<Room>();
  stretch_ = stretch;
  first_word_ = stretch.from / 64;
  words_ = CeilDiv(stretch.to, 64) - first_word_;

  absl::InlinedVector<Step, 4> steps;
  for (const CodeSet* set : tests) steps.push_back(Fit(*set));
  std::sort(steps.begin(), steps.end(),
            [](const Step& a, const Step& b) { return a.share < b.share; });

  uint64_t* mask = room_->mask + first_word_;
  auto step = steps.begin();
  double share = 1;
  if (among != nullptr) {
    std::copy_n(among + first_word_, words_, mask);
    share = 0;
  } else if (step == steps.end() || step->cost == SIZE_MAX) {
    std::fill_n(mask, words_, ~uint64_t{0});
  } else {
    share = step->share;
    Mask(*step++, simd::Combine::kAssign);
  }
  for (; step != steps.end() && step->cost != SIZE_MAX; ++step) {
    // The share is a guess, so it only says when the rows are worth counting.
    const bool may_be_few = share * static_cast<double>(stretch.rows() * kCostOfProbe) <
                            static_cast<double>(step->cost);
    if (may_be_few && kernels_.count_bits(mask, words_) * kCostOfProbe < step->cost) break;
    share *= step->share;
    Mask(*step, simd::Combine::kAnd);
  }
  mask[0] &= ~uint64_t{0} << (stretch.from % 64);
  mask[words_ - 1] &= ~uint64_t{0} >> (-stretch.to % 64);
  for (const uint32_t row : deleted) {
    mask[row % kBlockRows / 64 - first_word_] &= ~(uint64_t{1} << (row % 64));
  }

  size_t count = kernels_.count_bits(mask, words_);
  if (count > 0) kernels_.list_positions(mask, words_, count, 64 * first_word_, room_->positions);
  const uint64_t* exact_mask = step == steps.end() ? room_->mask : nullptr;
  for (; step != steps.end() && count > 0; ++step) count = Probe(*step, count);
  return {stretch.block, count, room_->positions, 0, exact_mask};
}

Selector::Step Selector::Fit(const CodeSet& set) const {
  const SegmentColumn& column = set.column();
  const BlockStats& stats = column.stats(stretch_.block);
  const std::span<const CodeRange> meeting = set.RangesMeeting(stats.low, stats.top);
  Step step = {.set = &set};
  if (set.bits()) {
    step.share = set.bits()->share;
    step.cost = stretch_.rows() * kCostOfLookup;
    return step;
  }
  if (meeting.size() > CodeSet::kFewRanges) {
    // It goes last. With no table of members it can only be probed.
    step.share = set.members() != nullptr ? 2 : 3;
    step.cost = set.members() != nullptr ? stretch_.rows() * kCostOfLookup : SIZE_MAX;
    return step;
  }

  uint64_t wanted = 0;
  for (const auto [low, high] : meeting) {
    step.ranges.push_back(
        {std::max(low, stats.low) - stats.low, std::min(high, stats.top) - stats.low});
    wanted += step.ranges.back().high - step.ranges.back().low + 1;
  }
  const uint64_t span = stats.top - stats.low;
  step.share = static_cast<double>(wanted) / (static_cast<double>(span) + 1);
  step.cost = stretch_.rows() * stats.width();
  if (use_indexes_ && span < RowIndex::kMostCodes &&
      2 * RowIndex::GuessCost(kBlockRows, span + 1, wanted) < step.cost) {
    std::shared_ptr<const RowIndex> index = column.WantRowIndex(stretch_.block, kernels_);
    if (index != nullptr && index->Cost(step.ranges) < step.cost) {
      step.cost = index->Cost(step.ranges);
      step.index = std::move(index);
    }
  }
  return step;
}

void Selector::Mask(const Step& step, simd::Combine combine) {
  uint64_t* mask = room_->mask + first_word_;
  const uint64_t* found = room_->scratch;
  if (step.index != nullptr) {
    found = step.index->Find(step.ranges, kernels_, room_->scratch) + first_word_;
    return kernels_.combine_masks(found, words_, combine, mask);
  }
  const SegmentColumn& column = step.set->column();
  const Block block = column.ReadBlock(stretch_.block);
  const simd::Codes codes = block.codes(64 * first_word_);
  if (step.set->bits()) {
    return kernels_.mask_bits(codes, words_, BitTestOf(*step.set, stretch_.block), combine, mask);
  }
  if (step.ranges.size() == 1) {
    const auto [low, high] = step.ranges[0];
    return kernels_.mask_range(codes, words_, low, high, combine, mask);
  }
  if (step.ranges.empty()) {
    const uint8_t* members = step.set->members() + column.stats(stretch_.block).low;
    kernels_.mask_members(codes, words_, members, room_->scratch);
  }
  simd::Combine joining = simd::Combine::kAssign;
  for (const auto [low, high] : step.ranges) {
    kernels_.mask_range(codes, words_, low, high, joining, room_->scratch);
    joining = simd::Combine::kOr;
  }
  kernels_.combine_masks(found, words_, combine, mask);
}

size_t Selector::Probe(const Step& step, size_t count) {
  const CodeSet& set = *step.set;
  const Block block = set.column().ReadBlock(stretch_.block);
  const uint64_t lowest = set.column().stats(stretch_.block).low;
  const auto keep = [&](auto passes) {
    return KeepPositions(block.codes(), room_->positions, count, passes);
  };
  if (set.bits()) return keep(BitTestOf(set, stretch_.block));
  if (step.ranges.size() == 1) {
    const CodeRange range = step.ranges[0];
    return keep([range](uint64_t code) { return code - range.low <= range.high - range.low; });
  }
  if (!step.ranges.empty()) {
    return keep([ranges = std::span(step.ranges)](uint64_t code) {
      bool passes = false;
      for (const auto [low, high] : ranges) passes |= code - low <= high - low;
      return passes;
    });
  }
  if (set.members() != nullptr) {
    return keep([members = set.members() + lowest](uint64_t code) { return members[code]; });
  }
  return keep(
      [&](uint64_t code) { return !set.RangesMeeting(lowest + code, lowest + code).empty(); });
}

}  // namespace quern::internal
