#include "segment/row_index.h"

#include <algorithm>
#include <utility>

namespace quern::internal {
namespace {

// A code is common if it is in more than one row of this many.
constexpr size_t kCommonShare = 32;
// Setting one bit takes about as long as scanning this many bytes.
constexpr size_t kCostOfPosition = 10;

}  // namespace

RowIndex::RowIndex(simd::Codes codes, size_t rows, size_t code_count, const simd::Kernels& kernels,
                   SlabAllocator& slabs)
    : words_(CeilDiv(rows, 64)) {
  std::vector<uint32_t> counts(code_count);
  simd::WithCodes(codes, [&](const auto* data) {
    for (size_t row = 0; row < rows; ++row) ++counts[data[row]];
  });
  size_t rare_rows = rows;
  for (uint32_t code = 0; code < code_count; ++code) {
    if (counts[code] <= rows / kCommonShare) continue;
    common_codes_.push_back(code);
    rare_rows -= std::exchange(counts[code], 0);
  }

  const size_t bitmap_words = common_codes_.size() * words_;
  bytes_ = SlabAllocator::Footprint(8 * bitmap_words + 4 * (code_count + 1) + 2 * (rare_rows + 1));
  memory_ = slabs.Allocate(bytes_);
  bitmaps_ = static_cast<uint64_t*>(memory_.get());
  starts_ = reinterpret_cast<uint32_t*>(bitmaps_ + bitmap_words);
  positions_ = reinterpret_cast<uint16_t*>(starts_ + code_count + 1);

  for (size_t i = 0; i < common_codes_.size(); ++i) {
    kernels.mask_range(codes, words_, common_codes_[i], common_codes_[i], simd::Combine::kAssign,
                       bitmaps_ + i * words_);
  }
  starts_[0] = 0;
  for (size_t code = 0; code < code_count; ++code) starts_[code + 1] = starts_[code] + counts[code];
  if (rare_rows == 0) return;

  // Rows of common codes all go to one spare place at the end, which saves a branch.
  std::vector<uint32_t> next(starts_, starts_ + code_count);
  for (const uint32_t code : common_codes_) next[code] = static_cast<uint32_t>(rare_rows);
  simd::WithCodes(codes, [&](const auto* data) {
    for (size_t row = 0; row < rows; ++row) {
      uint32_t& place = next[data[row]];
      positions_[place] = static_cast<uint16_t>(row);
      place += place != rare_rows;
    }
  });
}

size_t RowIndex::GuessCost(size_t rows, size_t code_count, size_t codes_wanted) {
  return codes_wanted *
         (code_count < kCommonShare ? rows / 8 : kCostOfPosition * rows / code_count);
}

std::pair<size_t, size_t> RowIndex::BitmapsOf(CodeRange range) const {
  const auto first = std::lower_bound(common_codes_.begin(), common_codes_.end(), range.low);
  const auto last = std::upper_bound(first, common_codes_.end(), range.high);
  return {first - common_codes_.begin(), last - common_codes_.begin()};
}

size_t RowIndex::Cost(std::span<const CodeRange> ranges) const {
  size_t cost = 0;
  for (const CodeRange range : ranges) {
    const auto [first, last] = BitmapsOf(range);
    cost += 8 * words_ * (last - first);
    cost += kCostOfPosition * (starts_[range.high + 1] - starts_[range.low]);
  }
  return cost;
}

const uint64_t* RowIndex::Find(std::span<const CodeRange> ranges, const simd::Kernels& kernels,
                               uint64_t* scratch) const {
  if (ranges.size() == 1 && ranges[0].low == ranges[0].high) {
    const auto [first, last] = BitmapsOf(ranges[0]);
    if (first < last) return bitmaps_ + first * words_;
  }
  std::fill_n(scratch, words_, 0);
  for (const CodeRange range : ranges) {
    const auto [first, last] = BitmapsOf(range);
    for (size_t i = first; i < last; ++i) {
      kernels.combine_masks(bitmaps_ + i * words_, words_, simd::Combine::kOr, scratch);
    }
    for (const uint16_t position :
         std::span(positions_ + starts_[range.low], positions_ + starts_[range.high + 1])) {
      scratch[position / 64] |= uint64_t{1} << (position % 64);
    }
  }
  return scratch;
}

}  // namespace quern::internal
