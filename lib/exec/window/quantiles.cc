#include "exec/window/quantiles.h"

#include <bit>

#include "exec/row_order.h"
#include "function/quantile.h"

namespace quern::internal {
namespace {

// The rows of a frame that slides. A Fenwick tree counts them by the rank of their values.
class RankedFrame {
 public:
  RankedFrame(const Vector& values, const Context& context)
      : values_(values), ranks_(values.size()), counts_(values.size() + 1) {
    const SortKey key = {0};
    by_rank_ = OrderRows({{values}, values.size()}, {&key, 1}, context);
    for (uint32_t rank = 0; rank < by_rank_.size(); ++rank) ranks_[by_rank_[rank]] = rank;
  }

  void MoveTo(RowRange frame) {
    while (frame_.end < frame.end) Count(frame_.end++, +1);
    while (frame_.begin > frame.begin) Count(--frame_.begin, +1);
    while (frame_.end > frame.end) Count(--frame_.end, -1);
    while (frame_.begin < frame.begin) Count(frame_.begin++, -1);
  }

  // Of the rows that have values.
  size_t size() const { return size_; }

  // The row that has `before` rows before it, in the order of their values.
  uint32_t NthRow(size_t before) const {
    size_t rank = 0;
    for (size_t step = std::bit_floor(ranks_.size()); step > 0; step /= 2) {
      if (rank + step < counts_.size() && counts_[rank + step] <= before) {
        rank += step;
        before -= counts_[rank];
      }
    }
    return by_rank_[rank];
  }

 private:
  void Count(uint32_t row, int change) {
    if (values_.IsNull(row)) return;
    size_ += change;
    for (size_t at = ranks_[row] + 1; at < counts_.size(); at += at & -at) counts_[at] += change;
  }

  const Vector& values_;
  std::vector<uint32_t> by_rank_;
  std::vector<uint32_t> ranks_;
  std::vector<uint32_t> counts_;
  RowRange frame_;
  size_t size_ = 0;
};

}  // namespace

Vector QuantilesOfFrames(const Vector& values, double fraction, bool interpolates,
                         std::span<const RowRange> frames, const Context& context) {
  RankedFrame ranked(values, context);
  Vector out = Vector::Flat(values.type(), frames.size());
  out.Retain(values);
  WithPhysical(values.type(), [&]<typename T>(T) {
    const auto nth = [&](size_t before) { return values.values<T>()[ranked.NthRow(before)]; };
    for (size_t row = 0; row < frames.size(); ++row) {
      if (row % kBatchRows == 0) context.CheckCancelled();
      ranked.MoveTo(frames[row]);
      if (ranked.size() == 0) {
        out.SetNull(row);
      } else {
        out.mutable_values<T>()[row] = ExactQuantile(ranked.size(), fraction, interpolates, nth);
      }
    }
  });
  return out;
}

}  // namespace quern::internal
