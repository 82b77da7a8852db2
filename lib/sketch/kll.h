// KLL: quantiles and ranks of doubles (Karnin, Lang and Liberty, arXiv:1603.05346).
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <vector>

#include "sketch/distribution.h"
#include "sketch/sketch.h"

namespace quern::internal {

// The type of the values in a stored sketch. DataSketches' format does not record it.
enum class KllItems : uint8_t { kDoubles, kFloats, kLongs, kInts };
// Of "doubles", "floats", "longs" or "ints". Throws kInvalid for any other name.
KllItems KllItemsNamed(std::string_view name);

// A value on level h stands for 2^h values. A full level is sorted, and every other value moves up.
// In memory each level is wider than the format allows, which is faster and loses less. Part of
// that gain is spent on sampling a long stream, so that most of its values cost only a comparison.
// NaN is ignored, as the format has no place for it.
class Kll {
 public:
  static constexpr SketchSizes kSizes = {"the k of a KLL sketch", 8, 200, 65535};

  explicit Kll(int64_t k) : k_(static_cast<uint16_t>(kSizes.Check(k))) {}
  // Reads a sketch of doubles, after CheckHoldsDoubles.
  static Kll Read(std::string_view stored);
  // Reads a sketch whose type the caller knows. Its values are converted to doubles.
  static Kll Import(std::string_view stored, KllItems items);
  // Throws kData if the sketch seems to hold longs, which have the size of doubles. For sketches
  // that come from a user; Merge does not check, so that whatever a rollup has stored stays
  // readable.
  static void CheckHoldsDoubles(std::string_view stored);

  bool AddInPlace(double value) {
    if (value != value) return true;
    if (left_in_run_ > 1) {
      picked_ = --left_in_run_ >= pick_ ? value : picked_;
    } else if (run_level_ == 0 && bottom_.size() + 1 < std::min(bottom_.capacity(), Width())) {
      bottom_.push_back(value);
    } else {
      return false;
    }
    Count(value);
    return true;
  }
  void Add(double value) {
    if (!AddInPlace(value)) AddAndCompact(value);
  }
  const void* PlaceOf(double /*value*/) const { return bottom_.data() + bottom_.size(); }
  void Merge(std::string_view stored);
  void Write(ByteWriter& out) const;

  // The retained values, unsorted. The least and the greatest value may be missing from them.
  std::vector<Distribution::Step> WeightedValues() const;
  double least() const { return least_; }
  double greatest() const { return greatest_; }
  Distribution Sorted() const;

  bool empty() const { return count_ == 0; }
  size_t Bytes() const {
    return (bottom_.capacity() + picks_.capacity()) * sizeof(double) + upper_bytes_;
  }

 private:
  using Level = std::vector<double>;

  size_t Width() const { return 2 * size_t{k_}; }
  size_t Levels() const { return upper_.size() + 1; }
  const Level& level(size_t h) const { return h == 0 ? bottom_ : upper_[h - 1]; }
  Level& level(size_t h) { return h == 0 ? bottom_ : upper_[h - 1]; }

  void Count(double value) {
    ++count_;
    least_ = std::min(least_, value);
    greatest_ = std::max(greatest_, value);
  }
  uint64_t Random(double salt);
  void AddAndCompact(double value);
  // Adds values, which are in order unless `h` is 0.
  void Place(size_t h, std::span<const double> values);
  void Compact(size_t h);
  void CompactFullLevels();
  void StartRun();
  void PlacePicks();
  // How many values the current run has had.
  uint64_t TakenInRun() const {
    return run_level_ == 0 ? 0 : (uint64_t{1} << run_level_) - left_in_run_;
  }
  void FitFormat();
  void WriteFitted(ByteWriter& out) const;

  Level bottom_;  // In no order.
  uint64_t count_ = 0;
  double least_ = std::numeric_limits<double>::infinity();
  double greatest_ = -std::numeric_limits<double>::infinity();

  // Unless run_level_ is 0, one value of each run of 2^run_level_ is picked for that level: the
  // one that leaves `pick_` more to come.
  double picked_ = 0;
  uint32_t left_in_run_ = 0;
  uint32_t pick_ = 0;
  uint8_t run_level_ = 0;

  uint16_t k_;
  uint32_t upper_bytes_ = 0;
  uint64_t random_ = 0;
  std::vector<Level> upper_;
  Level picks_;  // On their way to run_level_, in no order.
};

}  // namespace quern::internal
