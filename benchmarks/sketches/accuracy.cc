// Prints the table of measured errors in docs/sketches.md. Every trial is seeded, and stores its
// sketch before asking it, so the table is the same on any machine. It takes about a minute.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include "quern/sketch.hpp"

namespace {

// Gives `add` the numbers first, first + step, ..., `count` of them modulo `modulus`.
template <typename T, typename Add>
void Stream(int64_t count, uint64_t first, uint64_t step, uint64_t modulus, Add add) {
  std::vector<T> chunk;
  for (uint64_t next = first; count > 0; count -= std::ssize(chunk)) {
    chunk.resize(std::min<int64_t>(count, 8192));
    for (T& value : chunk) {
      value = static_cast<T>(next);
      next += next + step < modulus ? step : step - modulus;
    }
    add(chunk);
  }
}

template <typename Sketch>
double CountError(int64_t count, std::mt19937_64& random) {
  Sketch sketch;
  Stream<int64_t>(count, random() >> 2, 1, INT64_MAX, [&](auto& chunk) { sketch.AddAll(chunk); });
  return Sketch::FromBytes(sketch.ToBytes()).Estimate() / static_cast<double>(count) - 1;
}

// The worst error of rank among the percentiles of a permutation of 0 up to `count`.
double RankError(int64_t count, std::mt19937_64& random) {
  int64_t step = 0;
  while (std::gcd(step, count) != 1) step = static_cast<int64_t>(random() % count);
  quern::KllSketch sketch;
  Stream<double>(count, random() % count, step, count, [&](auto& chunk) { sketch.AddAll(chunk); });
  const auto stored = quern::KllSketch::FromBytes(sketch.ToBytes());
  double worst = 0;
  for (int64_t percent = 1; percent < 100; ++percent) {
    const int64_t exact = (percent * count + 99) / 100 - 1;
    const double found = stored.Quantile(static_cast<double>(percent) / 100).value_or(NAN);
    worst = std::max(worst, std::abs(found - static_cast<double>(exact)));
  }
  return worst / static_cast<double>(count);
}

// The worst relative error of value among the 99 percentiles and the 99.9th, of a long tail: the
// reciprocals of 1 to `count`. The order of values does not matter, so one trial is enough.
double HistogramError(int64_t count) {
  quern::HistogramSketch sketch;
  Stream<double>(count, 1, 1, INT64_MAX, [&](std::vector<double>& chunk) {
    for (double& value : chunk) value = 1 / value;
    sketch.AddAll(chunk);
  });
  const auto stored = quern::HistogramSketch::FromBytes(sketch.ToBytes());
  double worst = 0;
  for (int64_t step = 1; step <= 100; ++step) {
    const int64_t permille = std::min<int64_t>(10 * step, 999);
    const int64_t reciprocal = count + 1 - (permille * count + 999) / 1000;
    const double found = stored.Quantile(static_cast<double>(permille) / 1000).value_or(NAN);
    worst = std::max(worst, std::abs(found * static_cast<double>(reciprocal) - 1));
  }
  return worst;
}

double RootMeanSquare(const std::vector<double>& errors) {
  return std::sqrt(std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0) /
                   static_cast<double>(errors.size()));
}

}  // namespace

int main() {
  std::puts(
      "| Values | Trials | HyperLogLog | Theta | KLL, median trial | KLL, worst trial | Histogram "
      "|");
  std::puts("| ---: | ---: | ---: | ---: | ---: | ---: | ---: |");
  for (int64_t count = 1; count <= 100'000'000; count *= 10) {
    const int64_t trials = std::clamp<int64_t>(1'000'000'000 / count, 50, 1000);
    std::mt19937_64 random(count);
    std::vector<double> hll;
    std::vector<double> theta;
    std::vector<double> kll;
    for (int64_t trial = 0; trial < trials; ++trial) {
      hll.push_back(CountError<quern::HllSketch>(count, random));
      theta.push_back(CountError<quern::ThetaSketch>(count, random));
      kll.push_back(RankError(count, random));
    }
    std::sort(kll.begin(), kll.end());
    std::printf("| %lld | %zu | %.2f%% | %.2f%% | %.2f%% | %.2f%% | %.2f%% |\n",
                static_cast<long long>(count), kll.size(), 100 * RootMeanSquare(hll),
                100 * RootMeanSquare(theta), 100 * kll[kll.size() / 2], 100 * kll.back(),
                100 * HistogramError(count));
    std::fflush(stdout);
  }
}
