// Quantiles and ranks of weighted values, for the sketches that estimate them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace quern::internal {

// A sketch's values in sorted order, for answering queries. Quantile and Rank need at least one
// value.
class Distribution {
 public:
  // A value that stands for `count` of those that the sketch has seen.
  struct Step {
    double value;
    uint64_t count;
  };

  // `steps` are in the order of their values. `least` and `greatest` are the true extremes.
  Distribution(std::vector<Step> steps, double least, double greatest);

  bool empty() const { return count_ == 0; }
  // The least value that has at least this fraction of all values at or below it.
  double Quantile(double fraction) const;
  // The fraction of values at or below `value`.
  double Rank(double value) const;
  // How many values are up to the first edge, from there up to the next, ..., and past the last.
  std::vector<int64_t> Histogram(std::span<const double> edges) const;

 private:
  uint64_t CountUpTo(double value) const;

  std::vector<Step> steps_;  // Each count includes those of the earlier steps.
  double least_;
  double greatest_;
  uint64_t count_ = 0;
};

// Throws kInvalid unless it is from 0 to 1.
double CheckFraction(double fraction);
// Which of `count` ordered values, from 0, is the first with `fraction` of them at or below it.
uint64_t PositionOfQuantile(double fraction, uint64_t count);

}  // namespace quern::internal
