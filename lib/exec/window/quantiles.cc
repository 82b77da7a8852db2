#include "exec/window/quantiles.h"

#include <bit>

#include "exec/sort/row_order.h"
#include "function/quantile.h"

namespace quern::internal {
namespace {

// A column's distinct values, in order.
struct ValueRanks {
  ValueRanks(const Vector& values, const Context& context) : of_row(values.size()) {
    const SortKey key = {0};
    for (const uint32_t row : OrderRows({{values}, values.size()}, {&key, 1}, context)) {
      if (examples.empty() || CompareRows(values, examples.back(), values, row) != 0) {
        examples.push_back(row);
      }
      of_row[row] = examples.size() - 1;
    }
  }

  std::vector<uint32_t> of_row;
  std::vector<uint32_t> examples;  // A row of each rank.
};

// The rows of a frame that slides. A Fenwick tree counts them by the rank of their values.
class RankedFrame {
 public:
  RankedFrame(const Vector& values, bool distinct, const FramePieces& frames,
              const Context& context)
      : values_(values),
        ranks_(values, context),
        counts_(ranks_.examples.size() + 1),
        repeats_(distinct ? ranks_.examples.size() : 0),
        frame_(frames) {}

  void MoveTo(size_t row) {
    frame_.MoveTo(row, [this](uint32_t other, int change) { Count(other, change); });
  }

  // Of the rows that have values.
  size_t size() const { return size_; }

  // A row with the value that has `before` of the frame's values before it.
  uint32_t NthRow(size_t before) const {
    size_t rank = 0;
    for (size_t step = std::bit_floor(counts_.size()); step > 0; step /= 2) {
      if (rank + step < counts_.size() && counts_[rank + step] <= before) {
        rank += step;
        before -= counts_[rank];
      }
    }
    return ranks_.examples[rank];
  }

 private:
  void Count(uint32_t row, int change) {
    if (values_.IsNull(row)) return;
    const uint32_t rank = ranks_.of_row[row];
    if (!repeats_.empty() && (change > 0 ? repeats_[rank]++ : --repeats_[rank]) > 0) return;
    size_ += change;
    for (size_t at = rank + 1; at < counts_.size(); at += at & -at) counts_[at] += change;
  }

  const Vector& values_;
  const ValueRanks ranks_;
  std::vector<uint32_t> counts_;
  std::vector<uint32_t> repeats_;  // For DISTINCT, the frame's rows of each rank.
  SlidingFrame frame_;
  size_t size_ = 0;
};

}  // namespace

Vector QuantilesOfFrames(const Vector& values, double fraction, bool interpolates, bool distinct,
                         const FramePieces& frames, const Context& context) {
  RankedFrame ranked(values, distinct, frames, context);
  Vector out = Vector::Flat(values.type(), frames[0].size());
  out.Retain(values);
  WithPhysical(values.type(), [&]<typename T>(T) {
    const auto nth = [&](size_t before) { return values.values<T>()[ranked.NthRow(before)]; };
    for (size_t row = 0; row < frames[0].size(); ++row) {
      if (row % kBatchRows == 0) context.CheckCancelled();
      ranked.MoveTo(row);
      if (ranked.size() == 0) {
        out.SetNull(row);
      } else {
        out.mutable_values<T>()[row] = ExactQuantile(ranked.size(), fraction, interpolates, nth);
      }
    }
  });
  return out;
}

Vector ModesOfFrames(const Vector& values, const FramePieces& frames, const Context& context) {
  const ValueRanks ranks(values, context);
  // A tournament: each node holds the winner of its two children, as its count above the
  // complement of its value, so that the greater number wins.
  constexpr int64_t kOneRow = int64_t{1} << 32;
  const size_t leaves = std::bit_ceil(ranks.examples.size());
  std::vector<int64_t> winners(2 * leaves);
  for (uint32_t value = 0; value < leaves; ++value) winners[leaves + value] = ~value;

  std::vector<uint32_t> modes(frames[0].size());
  std::vector<uint32_t> without;
  SlidingFrame frame(frames);
  for (uint32_t row = 0; row < frames[0].size(); ++row) {
    if (row % kBatchRows == 0) context.CheckCancelled();
    frame.MoveTo(row, [&](uint32_t other, int change) {
      if (values.IsNull(other)) return;
      size_t node = leaves + ranks.of_row[other];
      winners[node] += change * kOneRow;
      while ((node /= 2) > 0) winners[node] = std::max(winners[2 * node], winners[2 * node + 1]);
    });
    if (winners[1] < kOneRow) {
      without.push_back(row);
    } else {
      modes[row] = ranks.examples[~static_cast<uint32_t>(winners[1])];
    }
  }
  Vector out = values.Take(modes);
  for (const uint32_t row : without) out.SetNull(row);
  return out;
}

}  // namespace quern::internal
