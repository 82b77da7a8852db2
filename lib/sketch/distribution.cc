#include "sketch/distribution.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"

namespace quern::internal {

double CheckFraction(double fraction) {
  if (std::isnan(fraction) || fraction < 0 || fraction > 1) {
    Fail(ErrorCode::kInvalid, "a quantile must be from 0 to 1, not ", fraction);
  }
  return fraction;
}

uint64_t PositionOfQuantile(double fraction, uint64_t count) {
  // Reduced slightly, so that 0.07 of 100 is 7 although the product in doubles is a little more.
  const double wanted =
      std::ceil(CheckFraction(fraction) * static_cast<double>(count) * (1 - 4e-16));
  return std::clamp<uint64_t>(static_cast<uint64_t>(wanted), 1, count) - 1;
}

Distribution::Distribution(std::vector<Step> steps, double least, double greatest)
    : steps_(std::move(steps)), least_(least), greatest_(greatest) {
  for (Step& step : steps_) step.count = count_ += step.count;
}

double Distribution::Quantile(double fraction) const {
  const uint64_t position = PositionOfQuantile(fraction, count_);
  if (position == 0) return least_;
  if (position == count_ - 1) return greatest_;
  return std::partition_point(steps_.begin(), steps_.end(),
                              [position](const Step& step) { return step.count <= position; })
      ->value;
}

uint64_t Distribution::CountUpTo(double value) const {
  const auto past = std::partition_point(steps_.begin(), steps_.end(), [value](const Step& step) {
    return step.value <= value || std::isnan(value);
  });
  return past == steps_.begin() ? 0 : past[-1].count;
}

double Distribution::Rank(double value) const {
  return static_cast<double>(CountUpTo(value)) / static_cast<double>(count_);
}

std::vector<int64_t> Distribution::Histogram(std::span<const double> edges) const {
  std::vector<int64_t> counts;
  uint64_t before = 0;
  for (size_t i = 0; i < edges.size(); ++i) {
    if (std::isnan(edges[i]) || (i > 0 && edges[i] <= edges[i - 1])) {
      Fail(ErrorCode::kInvalid, "the edges of a histogram must be rising numbers, but edge ", i + 1,
           " is ", edges[i]);
    }
    const uint64_t through = CountUpTo(edges[i]);
    counts.push_back(static_cast<int64_t>(through - std::exchange(before, through)));
  }
  counts.push_back(static_cast<int64_t>(count_ - before));
  return counts;
}

}  // namespace quern::internal
