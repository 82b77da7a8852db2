// Sketches as plain objects, which need no database. Their bytes are those of the SQL functions, so
// a program can read what a query made, and the other way round.
//
//   quern::HllSketch users;
//   users.Add(user_id);
//   users.Merge(quern::HllSketch::FromBytes(stored));
//   double uniques = users.Estimate();
//
// A value is seen as SQL sees one of its type, so 1, 1.0 and "1" are three values. NULL is skipped.
// AddAll is many times faster than Add. A size that is out of range throws kInvalid, and bytes that
// are not such a sketch throw kData. Const members may be called from several threads at once.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "quern/error.hpp"
#include "quern/value.hpp"

namespace quern {

namespace internal {
class Bloom;
class Frequent;
class Histogram;
class Hll;
class Kll;
class Theta;
template <typename T>
using SketchPtr = std::unique_ptr<T, void (*)(T*)>;
}  // namespace internal

// Where a true count lies, 68%, 95% or 99.7% of the time for 1, 2 or 3 sigmas.
struct Bounds {
  double low;
  double high;
};

// Counts distinct values, with a standard error of 1.04 / sqrt(2^lg_k). lg_k is from 4 to 21.
class QUERN_EXPORT HllSketch {
 public:
  explicit HllSketch(int lg_k = 12);
  static HllSketch FromBytes(std::string_view bytes);
  std::string ToBytes() const;

  void Add(const Value& value);
  void AddAll(const ColumnView& values);
  // Takes the smaller of the two sizes.
  void Merge(const HllSketch& other);

  double Estimate() const;
  Bounds EstimateBounds(int sigmas) const;

 private:
  internal::SketchPtr<internal::Hll> sketch_;
};

// Counts distinct values, with a standard error of 1 / sqrt(2^lg_k), and allows set operations.
// lg_k is from 4 to 26.
class QUERN_EXPORT ThetaSketch {
 public:
  explicit ThetaSketch(int lg_k = 12);
  // The bytes hold no size. It is 12, or as much more as they need.
  static ThetaSketch FromBytes(std::string_view bytes);
  std::string ToBytes() const;

  void Add(const Value& value);
  void AddAll(const ColumnView& values);
  void Merge(const ThetaSketch& other);

  ThetaSketch Intersect(const ThetaSketch& other) const;
  // Of the values that are not in `other`.
  ThetaSketch Difference(const ThetaSketch& other) const;

  double Estimate() const;
  Bounds EstimateBounds(int sigmas) const;

 private:
  internal::SketchPtr<internal::Theta> sketch_;
};

// Quantiles of numbers, within 1% of their value, and exact up to 256 distinct values and at both
// ends. The bytes do not depend on the order of values or merges. Values convert to DOUBLE as in
// INSERT. NaN is skipped.
class QUERN_EXPORT HistogramSketch {
 public:
  HistogramSketch();
  static HistogramSketch FromBytes(std::string_view bytes);
  std::string ToBytes() const;

  void Add(const Value& value);
  void AddAll(const ColumnView& values);
  void Merge(const HistogramSketch& other);

  // The least value that has this fraction of all values at or below it, and the fraction that are
  // at or below a value. Nothing if there are no values.
  std::optional<double> Quantile(double fraction) const;
  std::optional<double> Rank(double value) const;

 private:
  internal::SketchPtr<internal::Histogram> sketch_;
};

// Quantiles of numbers, within 1.65% of rank at the default k, which is from 8 to 65535. Values
// convert to DOUBLE as in INSERT. NaN is skipped.
class QUERN_EXPORT KllSketch {
 public:
  explicit KllSketch(int k = 200);
  // Of a sketch of doubles.
  static KllSketch FromBytes(std::string_view bytes);
  // Of a sketch from Apache DataSketches, whose bytes do not say what type its values have. `items`
  // is "doubles", "floats", "longs" or "ints". The values become doubles.
  static KllSketch Import(std::string_view bytes, std::string_view items);
  std::string ToBytes() const;

  void Add(const Value& value);
  void AddAll(const ColumnView& values);
  // Takes the smaller of the two sizes.
  void Merge(const KllSketch& other);

  // The least value that has this fraction of all values at or below it, and the fraction that are
  // at or below a value. Nothing if there are no values.
  std::optional<double> Quantile(double fraction) const;
  std::optional<double> Rank(double value) const;
  // How many values are up to the first edge, from there up to the next, ..., and past the last.
  std::vector<int64_t> Histogram(ListOf<double> edges) const;

 private:
  internal::SketchPtr<internal::Kll> sketch_;
};

// The commonest values, kept as their text. A count is too high by at most 3.5 / 2^size of all
// values, and a value that is rarer than that may be forgotten. The size is from 3 to 26.
class QUERN_EXPORT FrequentSketch {
 public:
  struct Item {
    std::string text;
    int64_t count;
  };

  explicit FrequentSketch(int size = 10);
  static FrequentSketch FromBytes(std::string_view bytes);
  std::string ToBytes() const;

  void Add(const Value& value);
  void AddAll(const ColumnView& values);
  // Takes the smaller of the two sizes.
  void Merge(const FrequentSketch& other);

  // At most `k` items, the commonest first.
  std::vector<Item> Top(size_t k) const;
  // 0 for a value that it has not seen, or has forgotten.
  int64_t Count(const Value& value) const;

 private:
  internal::SketchPtr<internal::Frequent> sketch_;
};

// Whether a value was added: never a false no, and a false yes at the rate `error` (1e-12 to 0.5)
// once it holds `capacity` values.
class QUERN_EXPORT BloomFilter {
 public:
  BloomFilter(int64_t capacity, double error);
  static BloomFilter FromBytes(std::string_view bytes);
  std::string ToBytes() const;

  void Add(const Value& value);
  void AddAll(const ColumnView& values);
  // Throws kData unless `other` is empty or has the same capacity and error.
  void Merge(const BloomFilter& other);

  bool Contains(const Value& value) const;

 private:
  internal::SketchPtr<internal::Bloom> sketch_;
};

}  // namespace quern
