#include "sketch/kll.h"

#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/hash.h"

namespace quern::internal {
namespace {

// Comparisons of measurements cannot be predicted, so none of these branch on one.

void OrderPair(double& a, double& b) {
  const double low = b < a ? b : a;
  b = a > b ? a : b;
  a = low;
}

// Batcher's network.
void SortEight(double* values) {
  constexpr uint8_t kPairs[19][2] = {{0, 1}, {2, 3}, {4, 5}, {6, 7}, {0, 2}, {1, 3}, {4, 6},
                                     {5, 7}, {1, 2}, {5, 6}, {0, 4}, {1, 5}, {2, 6}, {3, 7},
                                     {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6}};
#pragma GCC unroll 19
  for (const auto& pair : kPairs) OrderPair(values[pair[0]], values[pair[1]]);
}

// Works from both ends while it can, since the two ends do not wait for each other.
void MergeOrdered(const double* a, const double* a_end, const double* b, const double* b_end,
                  double* out) {
  double* out_end = out + (a_end - a) + (b_end - b);
  for (ptrdiff_t steps = 0; (steps = std::min(a_end - a, b_end - b) / 2) > 0;) {
    for (; steps > 0; --steps) {
      const bool b_first = *b < *a;
      *out++ = *b < *a ? *b : *a;
      a += !b_first;
      b += b_first;
      const bool a_last = a_end[-1] > b_end[-1];
      *--out_end = a_end[-1] > b_end[-1] ? a_end[-1] : b_end[-1];
      a_end -= a_last;
      b_end -= !a_last;
    }
  }
  std::merge(a, a_end, b, b_end, out);
}

void SortLevel(std::vector<double>& values) {
  const size_t size = values.size();
  const size_t whole = size / 8 * 8;
  for (size_t i = 0; i < whole; i += 8) SortEight(&values[i]);
  std::sort(values.data() + whole, values.data() + size);
  std::vector<double> merged;
  merged.reserve(values.capacity());
  merged.resize(size);
  for (size_t run = 8; run < size; run *= 2, values.swap(merged)) {
    for (size_t i = 0; i < size; i += 2 * run) {
      const double* middle = values.data() + std::min(i + run, size);
      MergeOrdered(&values[i], middle, middle, values.data() + std::min(i + 2 * run, size),
                   &merged[i]);
    }
  }
}

}  // namespace

double CheckFraction(double fraction) {
  if (std::isnan(fraction) || fraction < 0 || fraction > 1) {
    Fail(ErrorCode::kInvalid, "a quantile must be from 0 to 1, not ", fraction);
  }
  return fraction;
}

uint64_t PositionOfQuantile(double fraction, uint64_t count) {
  // Shaved, so that 0.07 of 100 is 7 although the product is a little more.
  const double wanted = std::ceil(CheckFraction(fraction) * static_cast<double>(count) * (1 - 4e-16));
  return std::clamp<uint64_t>(static_cast<uint64_t>(wanted), 1, count) - 1;
}

double Distribution::Quantile(double fraction) const {
  const uint64_t position = PositionOfQuantile(fraction, count_);
  if (position == 0) return least_;
  if (position == count_ - 1) return greatest_;
  return std::partition_point(steps_.begin(), steps_.end(), [position](const Step& step) {
           return step.count <= position;
         })->value;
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

// Salted with the data: sketches that all tossed the same coins would err the same way.
uint64_t Kll::Random(double salt) {
  random_ = HashWord(random_ + count_ + std::bit_cast<uint64_t>(salt));
  return random_ >> 32;
}

void Kll::AddAndCompact(double value) {
  Count(value);
  if (run_level_ == 0) {
    if (bottom_.size() + 1 >= bottom_.capacity()) {
      bottom_.reserve(std::min(std::max<size_t>(8, 4 * bottom_.capacity()), Width()));
    }
    bottom_.push_back(value);
    if (bottom_.size() < Width()) return;
    CompactFullLevels();
  } else {
    picks_.push_back(pick_ == 0 ? value : picked_);
    if (picks_.size() == Width()) PlacePicks();
  }
  StartRun();
}

// With at least k^2 runs in the stream, sampling adds a third of 1/k to the deviation of a rank.
void Kll::StartRun() {
  if (count_ >> (run_level_ + 1) >= uint64_t{k_} * k_ && run_level_ < 31) {
    PlacePicks();
    ++run_level_;
  }
  if (run_level_ == 0) return;
  left_in_run_ = uint32_t{1} << run_level_;
  pick_ = static_cast<uint32_t>(Random(picked_)) & (left_in_run_ - 1);
}

void Kll::PlacePicks() {
  if (picks_.empty()) return;
  SortLevel(picks_);
  Place(run_level_, picks_);
  picks_.clear();
  CompactFullLevels();
}

void Kll::Place(size_t h, std::span<const double> values) {
  if (h >= Levels()) upper_.resize(h);
  Level& old = level(h);
  if (h == 0) {
    old.insert(old.end(), values.begin(), values.end());
    return;
  }
  Level merged(old.size() + values.size());
  MergeOrdered(old.data(), old.data() + old.size(), values.data(), values.data() + values.size(),
               merged.data());
  upper_bytes_ += (merged.capacity() - old.capacity()) * sizeof(double);
  old = std::move(merged);
}

void Kll::Compact(size_t h) {
  if (h + 1 == Levels()) upper_.emplace_back();
  Level& values = level(h);
  if (h == 0) SortLevel(values);
  const size_t stays = values.size() % 2;
  const size_t half = values.size() / 2;
  const size_t first = stays + Random(values[half]) % 2;
  for (size_t i = 0; i < half; ++i) values[stays + i] = values[first + 2 * i];
  Place(h + 1, {values.data() + stays, half});
  values.resize(stays);
}

void Kll::CompactFullLevels() {
  for (size_t h = 0; h < Levels(); ++h) {
    if (level(h).size() >= Width()) Compact(h);
  }
}

Distribution Kll::Sorted() const {
  Distribution all;
  all.least_ = least_;
  all.greatest_ = greatest_;
  all.count_ = count_;
  std::vector<Distribution::Step>& steps = all.steps_;
  for (size_t h = 0; h < Levels(); ++h) {
    for (const double value : level(h)) steps.push_back({value, uint64_t{1} << h});
  }
  for (const double value : picks_) steps.push_back({value, uint64_t{1} << run_level_});
  if (TakenInRun() > 0) steps.push_back({picked_, TakenInRun()});
  std::sort(steps.begin(), steps.end(), [](auto a, auto b) { return a.value < b.value; });
  for (size_t i = 1; i < steps.size(); ++i) steps[i].count += steps[i - 1].count;
  return all;
}

}  // namespace quern::internal
