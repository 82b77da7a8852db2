// A histogram of the integers' leading bits tells which bucket holds each rank. A second pass
// copies just those buckets. A bucket that is too large to copy gets a finer histogram instead.
#include "exec/aggregation/radix_select.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "simd/vectorized.h"

namespace quern::internal {
namespace {

class RadixSelection {
 public:
  // Looks only at the integers from `least` to `greatest`, and counts ranks among those.
  RadixSelection(const IntegerPieces& pieces, int64_t least, int64_t greatest,
                 const Context& context)
      : pieces_(pieces),
        context_(context),
        lanes_(std::min(context.threads(), 1 + pieces.count / kPiecesPerLane)),
        least_(least),
        span_(static_cast<uint64_t>(greatest) - least),
        shift_(std::max(0, static_cast<int>(std::bit_width(span_)) - BitsFor(pieces))),
        outside_((span_ >> shift_) + 1) {}

  void Select(std::span<RankedValue> wanted) const {
    const std::vector<size_t> sizes = CountBuckets();
    std::vector<uint8_t> is_copied(sizes.size());
    std::vector<RankedValue> in_copy;
    std::vector<RankedValue*> targets;  // Where the values of `in_copy` belong.
    for (size_t bucket = 0, before = 0, copied = 0; !wanted.empty(); before += sizes[bucket++]) {
      size_t count = 0;
      while (count < wanted.size() && wanted[count].rank < before + sizes[bucket]) ++count;
      if (count == 0) continue;
      const std::span<RankedValue> in_bucket = wanted.first(count);
      wanted = wanted.subspan(count);
      if (shift_ == 0 || copied + sizes[bucket] > kMostCopied) {
        SelectInBucket(bucket, before, in_bucket);
        continue;
      }
      for (RankedValue& each : in_bucket) {
        in_copy.push_back({each.rank - before + copied});
        targets.push_back(&each);
      }
      is_copied[bucket] = 1;
      copied += sizes[bucket];
    }
    if (in_copy.empty()) return;
    std::vector<int64_t> copy = CopyBuckets(is_copied);
    SelectByPartitioning(copy, in_copy);
    for (size_t i = 0; i < targets.size(); ++i) targets[i]->value = in_copy[i].value;
  }

  static void SelectByPartitioning(std::span<int64_t> values, std::span<RankedValue> wanted) {
    auto first = values.begin();
    for (RankedValue& each : wanted) {
      const auto nth = values.begin() + static_cast<ptrdiff_t>(each.rank);
      if (nth == first) {
        std::iter_swap(nth, std::min_element(nth, values.end()));
      } else if (nth > first) {
        std::nth_element(first, nth, values.end());
      }
      each.value = *nth;
      first = nth + 1;
    }
  }

 private:
  static constexpr size_t kPiecesPerLane = 16;
  static constexpr size_t kMostCopied = 1 << 18;

  // Few pieces do not pay for clearing and adding up a large histogram.
  static int BitsFor(const IntegerPieces& pieces) { return pieces.count < kPiecesPerLane ? 8 : 13; }

  auto BucketFinder() const {
    return [least = least_, span = span_, shift = shift_, outside = outside_](int64_t value) {
      const uint64_t offset = static_cast<uint64_t>(value) - least;
      return static_cast<uint16_t>(offset <= span ? offset >> shift : outside);
    };
  }

  // Calls visit(lane, values, buckets) for all the integers, some at a time.
  template <typename Visit>
  void ForEachTile(Visit visit) const {
    constexpr size_t kTile = 1024;
    std::atomic<size_t> next = 0;
    const auto read_next = [&](size_t lane) {
      const size_t piece = next++;
      if (piece >= pieces_.count) return false;
      pieces_.read(piece, [&](std::span<const int64_t> values) {
        std::array<uint16_t, kTile> buckets;
        for (size_t first = 0; first < values.size(); first += kTile) {
          const std::span tile = values.subspan(first, std::min(kTile, values.size() - first));
          simd::Transform(context_.instruction_set, tile.data(), tile.size(), buckets.data(),
                          BucketFinder());
          visit(lane, tile, buckets.data());
        }
      });
      return true;
    };
    if (pieces_.count > 1) return context_.RunLanes(lanes_, read_next);
    read_next(0);
  }

  std::vector<size_t> CountBuckets() const {
    std::vector<std::vector<size_t>> sizes(lanes_, std::vector<size_t>(outside_ + 1));
    ForEachTile([&](size_t lane, std::span<const int64_t> values, const uint16_t* buckets) {
      size_t* own = sizes[lane].data();
#pragma GCC unroll 4
      for (size_t i = 0; i < values.size(); ++i) ++own[buckets[i]];
    });
    for (size_t lane = 1; lane < lanes_; ++lane) {
      std::ranges::transform(sizes[0], sizes[lane], sizes[0].begin(), std::plus());
    }
    return std::move(sizes[0]);
  }

  std::vector<int64_t> CopyBuckets(std::span<const uint8_t> is_copied) const {
    std::vector<std::vector<int64_t>> copies(lanes_);
    ForEachTile([&](size_t lane, std::span<const int64_t> values, const uint16_t* buckets) {
#pragma GCC unroll 4
      for (size_t i = 0; i < values.size(); ++i) {
        if (is_copied[buckets[i]] != 0) [[unlikely]] {
          copies[lane].push_back(values[i]);
        }
      }
    });
    for (size_t lane = 1; lane < lanes_; ++lane) {
      copies[0].insert(copies[0].end(), copies[lane].begin(), copies[lane].end());
    }
    return std::move(copies[0]);
  }

  // A crowded bucket is often one value many times, so its true extremes are found first.
  std::pair<int64_t, int64_t> ExtremesOfBucket(size_t bucket) const {
    if (shift_ == 0) {
      const auto only = static_cast<int64_t>(least_ + bucket);
      return {only, only};
    }
    std::vector<int64_t> least(lanes_, INT64_MAX);
    std::vector<int64_t> greatest(lanes_, INT64_MIN);
    ForEachTile([&](size_t lane, std::span<const int64_t> values, const uint16_t* buckets) {
      int64_t low = least[lane];
      int64_t high = greatest[lane];
      for (size_t i = 0; i < values.size(); ++i) {
        low = std::min(low, buckets[i] == bucket ? values[i] : INT64_MAX);
        high = std::max(high, buckets[i] == bucket ? values[i] : INT64_MIN);
      }
      least[lane] = low;
      greatest[lane] = high;
    });
    return {std::ranges::min(least), std::ranges::max(greatest)};
  }

  // Each level looks at eight or more bits, so there are at most eight.
  void SelectInBucket(size_t bucket, size_t ranks_before, std::span<RankedValue> wanted) const {
    const auto [least, greatest] = ExtremesOfBucket(bucket);
    for (RankedValue& each : wanted) each = {each.rank - ranks_before, least};
    if (least < greatest) RadixSelection(pieces_, least, greatest, context_).Select(wanted);
    for (RankedValue& each : wanted) each.rank += ranks_before;
  }

  const IntegerPieces& pieces_;
  const Context& context_;
  const size_t lanes_;
  const int64_t least_;
  const uint64_t span_;
  const int shift_;
  const size_t outside_;  // The bucket of the integers that are not looked at.
};

}  // namespace

void SelectRanks(const IntegerPieces& pieces, std::span<RankedValue> wanted,
                 const Context& context) {
  RadixSelection(pieces, pieces.least, pieces.greatest, context).Select(wanted);
}

void SelectRanks(std::span<int64_t> values, std::span<RankedValue> wanted, const Context& context) {
  constexpr size_t kLeastForHistogram = 256;
  if (values.size() < kLeastForHistogram) {
    return RadixSelection::SelectByPartitioning(values, wanted);
  }
  const auto [least, greatest] =
      simd::ExtremesOf(context.instruction_set, values.data(), values.size());
  SelectRanks({1, [&](size_t, IntegerPieces::Visit visit) { visit(values); }, least, greatest},
              wanted, context);
}

}  // namespace quern::internal
