// The histogram sketch: quantiles of doubles within 1% of their value.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cmath>
#include <memory>

#include "sketch/exponential_buckets.h"
#include "sketch/key_counts.h"
#include "sketch/kll.h"

namespace quern::internal {

// Counts each distinct value while there are few. Beyond that it counts exponential buckets, at the
// finest scale at which few enough are occupied. More values never allow a finer scale, so what is
// stored depends only on the values, not on their order or on how sketches were merged. NaN is
// ignored.
class Histogram {
 public:
  static constexpr size_t kMostExactValues = 256;
  // At kCoarsestScale there may be more.
  static constexpr size_t kMostBuckets = 512;
  // The middle of a bucket is then within 0.55% of each value in it.
  static constexpr int kCoarsestScale = 6;
  // Stands for a scale finer than all others, at which each value has a key of its own.
  static constexpr int kExactScale = 63;

  static Histogram Read(std::string_view stored);

  [[gnu::always_inline]] bool AddInPlace(double value) {
    if (value != value) return true;
    if (counted_ == nullptr) {
      if (buffer_.size() == buffer_.capacity()) return false;
      buffer_.push_back(value);
      return true;
    }
    if (!counted_->keys.AddInPlace(KeyOf(value, counted_->totals.scale), 1)) return false;
    counted_->totals.Add(value, 1);
    return true;
  }
  void Add(double value) {
    if (!AddInPlace(value)) AddRepeated(value, 1);
  }
  void AddAll(std::span<const double> values);
  const void* PlaceOf(double /*value*/) const {
    if (counted_ != nullptr) return counted_.get();
    return buffer_.data() + buffer_.size();
  }
  void Merge(std::string_view stored);
  // Takes in the values that a KLL sketch has kept. Its error of rank carries over.
  void AddSample(const Kll& sample);
  void Write(ByteWriter& out) const;

  Distribution Sorted() const;

  bool empty() const { return buffer_.empty() && counted_ == nullptr; }
  size_t Bytes() const {
    if (counted_ != nullptr) return sizeof(Counted) + counted_->keys.Bytes();
    return buffer_.capacity() > kInlineValues ? buffer_.capacity() * sizeof(double) : 0;
  }

 private:
  static constexpr size_t kInlineValues = 6;

  // What is known besides the keys and their counts.
  struct Totals {
    void Add(double value, uint64_t times) {
      count += times;
      least = std::min(least, value);
      greatest = std::max(greatest, value);
      if (integers) integers = IsSafeInteger(value);
    }

    uint64_t count = 0;
    double least = std::numeric_limits<double>::infinity();
    double greatest = -std::numeric_limits<double>::infinity();
    int scale = kExactScale;
    bool integers = true;  // Whether IsSafeInteger holds for every value.
  };

  // The scale may be finer than the stored form allows, so that it changes seldom.
  struct Counted {
    Totals totals;
    KeyCounts keys;
  };

  // The content of the stored form.
  struct Summary {
    Totals totals;
    SortedKeyCounts keys;
  };

  static constexpr double kMostSafeInteger = 0x1p53;
  static bool IsSafeInteger(double value) {
    return std::abs(value) <= kMostSafeInteger &&
           static_cast<double>(static_cast<int64_t>(value)) == value;
  }

  // Keys are ordered as their values are. -0.0 has the key of 0.0.
  [[gnu::always_inline]] static int64_t KeyOf(double value, int scale) {
    if (scale != kExactScale) return BucketKey(value, scale);
    return std::bit_cast<int64_t>(std::abs(value)) ^ -int64_t{value < 0};
  }
  static double ValueOfExactKey(int64_t key) {
    return key < 0 ? -std::bit_cast<double>(~key) : std::bit_cast<double>(key);
  }
  static void Coarsen(Summary& summary, int scale);
  static void FitLimits(Summary& summary);

  void AddRepeated(double value, uint64_t times);
  void MergeValues(SketchReader& in, uint64_t size, bool integers);
  void MergeBuckets(SketchReader& in, uint64_t size, int scale, bool integers);
  void CheckRoomFor(uint64_t count) const;
  Summary Summarize() const;
  // Moves everything to a new `counted_`, at the stored form's scale or at `finest_scale` if that
  // is coarser.
  void Recount(int finest_scale = kExactScale);

  // The first values, as they came. A small sketch, as most in a rollup are, needs nothing else.
  absl::InlinedVector<double, kInlineValues> buffer_;
  std::unique_ptr<Counted> counted_;  // Once this exists, `buffer_` stays empty.
};

}  // namespace quern::internal
