#include "sketch/kll.h"

#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/hash.h"
#include "sketch/sort.h"

namespace quern::internal {

double CheckFraction(double fraction) {
  if (std::isnan(fraction) || fraction < 0 || fraction > 1) {
    Fail(ErrorCode::kInvalid, "a quantile must be from 0 to 1, not ", fraction);
  }
  return fraction;
}

uint64_t PositionOfQuantile(double fraction, uint64_t count) {
  // Shaved, so that 0.07 of 100 is 7 although the product is a little more.
  const double wanted =
      std::ceil(CheckFraction(fraction) * static_cast<double>(count) * (1 - 4e-16));
  return std::clamp<uint64_t>(static_cast<uint64_t>(wanted), 1, count) - 1;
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
  SortNumbers<double>(picks_);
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
  MergeNumbers<double>(old, values, merged.data());
  upper_bytes_ += (merged.capacity() - old.capacity()) * sizeof(double);
  old = std::move(merged);
}

void Kll::Compact(size_t h) {
  if (h + 1 == Levels()) upper_.emplace_back();
  Level& values = level(h);
  if (h == 0) SortNumbers<double>(values);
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
