#include "exec/scan/selector.h"

#include <algorithm>

#include "segment/row_index.h"

namespace quern::internal {
namespace {

// In bytes scanned: reading one row's code out of order, and looking a code up in a table.
constexpr size_t kCostOfProbe = 100;
constexpr size_t kCostOfLookup = 8;

// A RowIndex is for tests that pass at most one row of this many.
constexpr size_t kRareShare = 100;

constexpr size_t kGroupWords = simd::kGroupRows / 64;

simd::BitTest BitTestOf(const CodeSet& set, size_t block) {
  simd::BitTest test = set.bits()->test;
  test.offset += set.column().stats(block).low;
  return test;
}

// Clears the bits outside of [from, to).
void TrimMask(std::span<uint64_t> mask, size_t from, size_t to) {
  std::fill_n(mask.begin(), from / 64, 0);
  std::ranges::fill(mask.subspan(CeilDiv(to, 64)), 0);
  mask[from / 64] &= ~uint64_t{0} << (from % 64);
  mask[(to - 1) / 64] &= ~uint64_t{0} >> (-to % 64);
}

}  // namespace

Selection Selector::Select(BlockRange range, std::span<const CodeSet* const> tests, Rows deleted,
                           const uint64_t* among) {
  if (tests.empty() && deleted.empty() && among == nullptr) return range.all();
  SetRange(range);

  absl::InlinedVector<Step, 4> steps;
  for (const CodeSet* set : tests) steps.push_back(Fit(*set));
  Order(steps);

  uint64_t* mask = buffers_->mask + first_word_;
  auto step = steps.begin();
  double share = 1;
  if (among != nullptr) {
    std::copy_n(among + first_word_, words_, mask);
    share = 0;
  } else if (step == steps.end() || step->cost == SIZE_MAX) {
    std::fill_n(mask, words_, ~uint64_t{0});
  } else {
    share = step->share;
    MaskFirst(*step++);
  }
  for (; step != steps.end() && step->cost != SIZE_MAX; ++step) {
    // The share is a guess, so it only says when the rows are worth counting.
    const bool may_be_few =
        share * static_cast<double>(range.rows() * kCostOfProbe) < static_cast<double>(step->cost);
    if (may_be_few && kernels_.count_bits(mask, words_) * kCostOfProbe < step->cost) break;
    share *= step->share;
    Mask(*step, simd::Combine::kAnd);
  }
  TrimMask({mask, words_}, range.from - 64 * first_word_, range.to - 64 * first_word_);
  for (const uint32_t row : deleted) {
    mask[row % kBlockRows / 64 - first_word_] &= ~(uint64_t{1} << (row % 64));
  }

  size_t count = kernels_.count_bits(mask, words_);
  if (count > 0)
    kernels_.list_positions(mask, words_, count, 64 * first_word_, buffers_->positions);
  const uint64_t* exact_mask = step == steps.end() ? buffers_->mask : nullptr;
  for (; step != steps.end() && count > 0; ++step) count = Probe(*step, count);
  return {range.block, count, buffers_->positions, 0, exact_mask};
}

void Selector::CombineMask(const CodeSet& set, BlockRange range, simd::Combine combine,
                           uint64_t* mask) {
  SetRange(range);
  Mask(Fit(set), simd::Combine::kAssign);
  kernels_.combine_masks(buffers_->mask + first_word_, words_, combine, mask + first_word_);
}

void Selector::SetRange(BlockRange range) {
  if (buffers_ == nullptr) buffers_ = std::make_unique_for_overwrite<Buffers>();
  range_ = range;
  first_word_ = range.from / simd::kGroupRows * kGroupWords;
  words_ = CeilDiv(range.to, simd::kGroupRows) * kGroupWords - first_word_;
}

Selector::Step Selector::Fit(const CodeSet& set) const {
  const BlockStats& stats = set.column().stats(range_.block);
  const std::span<const CodeRange> meeting = set.RangesMeeting(stats.low, stats.top);
  Step step = {.set = &set, .share = set.ShareOf(range_.block)};
  if (set.bits() || meeting.size() > CodeSet::kFewRanges) {
    step.cost = set.bits() || set.members() != nullptr ? range_.rows() * kCostOfLookup : SIZE_MAX;
    return step;
  }
  for (const auto [low, high] : meeting) {
    step.ranges.push_back(
        {std::max(low, stats.low) - stats.low, std::min(high, stats.top) - stats.low});
  }
  // The codes come from memory once, and each range then finds them in the processor's cache.
  step.cost = range_.rows() * stats.bits() / 8 * (2 + meeting.size()) / 3;
  return step;
}

// First the test that leaves the least work in all, and then those that rule out rows most cheaply.
void Selector::Order(std::span<Step> steps) const {
  if (steps.size() < 2) return;
  std::ranges::sort(steps, {}, [](const Step& step) {
    return std::pair(step.cost == SIZE_MAX, static_cast<double>(step.cost) / (1.01 - step.share));
  });
  const auto cost_with_first = [&](const Step& first) {
    const double probing = first.share * static_cast<double>(range_.rows() * kCostOfProbe);
    double cost = 0;
    for (const Step& step : steps) {
      const auto masking = static_cast<double>(step.cost);
      cost += &step == &first ? masking : std::min(masking, probing);
    }
    // The rarest wins a tie, since an index may come to serve it.
    return std::pair(cost, first.share);
  };
  const auto first = std::ranges::min_element(steps, {}, cost_with_first);
  std::rotate(steps.begin(), first, first + 1);
}

void Selector::MaskFirst(const Step& step) {
  const bool may_be_rare = use_indexes_ && !step.ranges.empty() && step.share * kRareShare <= 1 &&
                           range_.rows() >= kBlockRows / 4;
  if (may_be_rare && MaskByIndex(step)) return;
  Mask(step, simd::Combine::kAssign);
  if (may_be_rare &&
      kernels_.count_bits(buffers_->mask + first_word_, words_) * kRareShare <= 2 * range_.rows()) {
    step.set->column().WantRowIndex(range_.block, blocks_);
  }
}

bool Selector::MaskByIndex(const Step& step) {
  const std::shared_ptr<const RowIndex> index = step.set->column().FindRowIndex(range_.block);
  if (index == nullptr) return false;
  size_t rows = 0;
  for (const CodeRange codes : step.ranges) rows += index->RowsOf(codes).size();
  if (rows * kCostOfLookup > step.cost) return false;
  uint64_t* const mask = buffers_->mask;
  std::fill_n(mask, kBlockRows / 64, 0);
  for (const CodeRange codes : step.ranges) {
    for (const uint16_t row : index->RowsOf(codes)) mask[row / 64] |= uint64_t{1} << (row % 64);
  }
  return true;
}

void Selector::Mask(const Step& step, simd::Combine combine) {
  const size_t groups = words_ / kGroupWords;
  const simd::PackedCodes codes =
      blocks_.Read(step.set->column(), range_.all()).FromGroup(first_word_ / kGroupWords);
  uint64_t* const mask = buffers_->mask + first_word_;
  uint64_t* const passing = combine == simd::Combine::kAssign ? mask : buffers_->of_step;
  if (step.ranges.empty()) MaskByLookup(*step.set, codes, passing);
  for (size_t i = 0; i < step.ranges.size(); ++i) {
    const auto [low, high] = step.ranges[i];
    kernels_.packing->mask_range(codes, groups, low, high, i == 0 ? passing : buffers_->of_range);
    if (i > 0) kernels_.combine_masks(buffers_->of_range, words_, simd::Combine::kOr, passing);
  }
  if (passing != mask) kernels_.combine_masks(passing, words_, combine, mask);
}

void Selector::MaskByLookup(const CodeSet& set, simd::PackedCodes codes, uint64_t* mask) {
  constexpr size_t kTileWords = std::extent_v<decltype(Buffers::codes)> / 64;
  const simd::Codes tile = {buffers_->codes, codes.width()};
  for (size_t word = 0; word < words_; word += kTileWords) {
    const size_t words = std::min(kTileWords, words_ - word);
    kernels_.packing->unpack(codes.FromGroup(word / kGroupWords), words / kGroupWords,
                             buffers_->codes);
    if (set.bits()) {
      kernels_.mask_bits(tile, words, BitTestOf(set, range_.block), mask + word);
    } else {
      const uint8_t* members = set.members() + set.column().stats(range_.block).low;
      kernels_.mask_members(tile, words, members, mask + word);
    }
  }
}

size_t Selector::Probe(const Step& step, size_t count) {
  const CodeSet& set = *step.set;
  uint16_t* const positions = buffers_->positions;
  const BlockReader::Unpacked unpacked =
      blocks_.Unpack(set.column(), {range_.block, count, positions});
  const uint64_t lowest = set.column().stats(range_.block).low;
  // Keeps the positions whose code passes, with no branch to mispredict.
  const auto keep = [&](auto passes) {
    return simd::WithCodes(unpacked.codes, [&](const auto* codes) {
      const bool is_by_position = unpacked.positions != nullptr;
      size_t kept = 0;
      for (size_t i = 0; i < count; ++i) {
        const uint16_t position = positions[i];
        positions[kept] = position;
        kept += passes(uint64_t{codes[is_by_position ? position : i]});
      }
      return kept;
    });
  };
  if (set.bits()) return keep(BitTestOf(set, range_.block));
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
