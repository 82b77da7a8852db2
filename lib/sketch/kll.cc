#include "sketch/kll.h"

#include <utility>

#include "base/hash.h"
#include "sketch/sort.h"

namespace quern::internal {

// Seeded from the data: sketches that all made the same random choices would err in the same
// direction.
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

std::vector<Distribution::Step> Kll::WeightedValues() const {
  std::vector<Distribution::Step> steps;
  for (size_t h = 0; h < Levels(); ++h) {
    for (const double value : level(h)) steps.push_back({value, uint64_t{1} << h});
  }
  for (const double value : picks_) steps.push_back({value, uint64_t{1} << run_level_});
  if (TakenInRun() > 0) steps.push_back({picked_, TakenInRun()});
  return steps;
}

Distribution Kll::Sorted() const {
  std::vector<Distribution::Step> steps = WeightedValues();
  std::ranges::sort(steps, {}, &Distribution::Step::value);
  return {std::move(steps), least_, greatest_};
}

}  // namespace quern::internal
