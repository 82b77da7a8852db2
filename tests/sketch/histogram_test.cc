#include <cfloat>
#include <cmath>
#include <functional>
#include <random>
#include <set>

#include "sketch/sketches.h"

namespace quern::internal {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

int64_t IndexOfBucket(double value, int scale) {
  return BucketKey(value, scale) - (int64_t{kBucketBias} << scale);
}

// OpenTelemetry's definition, for a value that is neither a power of two nor very near a boundary.
int64_t IndexByLogarithm(double value, int scale) {
  return static_cast<int64_t>(
             std::ceil(std::ldexp(std::log2(static_cast<long double>(value)), scale))) -
         1;
}

Histogram HistogramOf(std::span<const double> values) {
  Histogram sketch;
  for (const double value : values) sketch.Add(value);
  return sketch;
}

// Samples of many shapes, with sizes on both sides of each limit.
std::vector<std::vector<double>> HistogramSamples() {
  std::mt19937_64 random(3);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-53; };
  const auto pick = [&](std::vector<double> values) { return values[random() % values.size()]; };
  const std::function<double()> shapes[] = {
      [&] { return 1 / (uniform() + 1e-9); },
      [&] {
        return std::round(std::exp(8 * uniform())) * pick({1, 1, -1, 0});
      },
      [&] { return 1.7e9 + 1e6 * uniform(); },
      [&] { return static_cast<double>(random() % 400) / 10; },
      [&] { return std::bit_cast<double>(random() & ~(uint64_t{1} << 52)); },
      [&] { return DBL_TRUE_MIN * static_cast<double>(random() % 9000); },
      [&] {
        return pick({kInfinity, -kInfinity, DBL_MAX, -DBL_MAX, DBL_MIN, -0.0, 0.0, uniform()});
      },
  };
  std::vector<std::vector<double>> samples;
  for (const auto& shape : shapes) {
    for (const size_t size : {1, 7, 256, 257, 513, 1025, 4000}) {
      std::ranges::generate(samples.emplace_back(size), shape);
    }
  }
  return samples;
}

TEST(ExponentialBuckets, AreThoseOfOpenTelemetry) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const double value =
        std::bit_cast<double>((random() % 0x7FF0000000000000 >> (i % 9 == 0 ? 20 : 0)) | 3);
    const int scale = i % (kFinestBucketScale + 1);
    ASSERT_EQ(IndexOfBucket(value, scale), IndexByLogarithm(value, scale)) << value << " " << scale;
    ASSERT_EQ(BucketKey(-value, scale), ~BucketKey(value, scale));
    ASSERT_EQ(BucketKey(BucketMiddle(BucketKey(value, scale), scale), scale),
              BucketKey(value, scale));
  }
}

TEST(ExponentialBuckets, IncludeTheirUpperBoundary) {
  for (const int scale : {0, 6, 10, 11, 20}) {
    for (int exponent = -1074; exponent < 1024; ++exponent) {
      const double power = std::ldexp(1, exponent);
      ASSERT_EQ(IndexOfBucket(power, scale), (int64_t{exponent} << scale) - 1);
      if (exponent < -1050) continue;
      ASSERT_EQ(IndexOfBucket(std::nextafter(power, kInfinity), scale), int64_t{exponent} << scale);
    }
    EXPECT_EQ(BucketKey(kInfinity, scale), BucketKey(DBL_MAX, scale) + 1);
    EXPECT_EQ(BucketKey(-0.0, scale), 0);
  }
  for (int i = 1; i < 1 << 20; i += 257) {
    const double boundary = std::exp2(std::ldexp(i, -20));
    ASSERT_EQ(IndexOfBucket(boundary * (1 - 5e-16), 20), i - 1);
    ASSERT_EQ(IndexOfBucket(boundary * (1 + 5e-16), 20), i);
  }
}

TEST(HistogramSketch, IsWithinOnePercentAndExactWhileSmallAndAtTheEnds) {
  for (std::vector<double> values : HistogramSamples()) {
    const Distribution found = Histogram::Read(StoredForm(HistogramOf(values))).Sorted();
    std::ranges::sort(values);
    const bool is_small = std::set(values.begin(), values.end()).size() <= 256;
    const auto count = static_cast<double>(values.size());
    const auto rank = [&](double value) {
      return static_cast<double>(std::ranges::upper_bound(values, value) - values.begin()) / count;
    };
    for (size_t i = 0; i < values.size(); ++i) {
      const double value = values[i];
      const double quantile = found.Quantile((static_cast<double>(i) + 0.5) / count);
      if (is_small || i == 0 || i + 1 == values.size() || std::isinf(value)) {
        ASSERT_EQ(quantile, value);
      } else {
        ASSERT_LE(std::abs(quantile - value), 0.01 * std::abs(value)) << value;
      }
      if (std::isinf(value)) continue;
      const double slack = is_small ? 0 : 0.01 * std::abs(value);
      ASSERT_GE(found.Rank(value), rank(value - slack)) << value;
      ASSERT_LE(found.Rank(value), rank(value + slack)) << value;
    }
  }
}

TEST(HistogramSketch, HasTheSameBytesInAnyOrderAndTreeOfMerges) {
  std::mt19937_64 random(2);
  for (std::vector<double> values : HistogramSamples()) {
    const std::string expected = StoredForm(HistogramOf(values));
    Histogram at_once;
    values.push_back(NAN);
    std::ranges::shuffle(values, random);
    at_once.AddAll(values);
    ASSERT_EQ(StoredForm(at_once), expected);

    std::erase_if(values, [](double value) { return std::isnan(value); });
    std::ranges::sort(values);
    const std::function<std::string(std::span<const double>)> by_merging = [&](auto part) {
      if (part.size() < 200) return StoredForm(HistogramOf(part));
      const size_t added = random() % (part.size() / 4);
      const size_t cut = added + random() % (part.size() - added);
      Histogram sketch = HistogramOf(part.first(added / 2));
      sketch.Merge(by_merging(part.subspan(cut)));
      for (const double value : part.subspan(added / 2, added - added / 2)) sketch.Add(value);
      sketch.Merge(by_merging(part.subspan(added, cut - added)));
      return StoredForm(sketch);
    };
    ASSERT_EQ(by_merging(values), expected) << values.size() << " from " << values[0];
  }
}

TEST(HistogramSketch, TakesTheFinestScaleThatHasFewEnoughBuckets) {
  for (const std::vector<double>& values : HistogramSamples()) {
    const auto buckets_at = [&](int scale) {
      std::set<int64_t> keys;
      for (const double value : values) keys.insert(BucketKey(value, scale));
      return keys.size();
    };
    const int scale = StoredForm(HistogramOf(values))[4] & 0x7F;
    if (scale == Histogram::kExactScale) continue;
    EXPECT_TRUE(scale == 6 || buckets_at(scale) <= 512);
    EXPECT_TRUE(scale == 20 || buckets_at(scale + 1) > 512);
  }
}

// Rounding a bucket's middle to an integer must not take it further than 1% from another in it.
TEST(HistogramSketch, GivesIntegersForIntegers) {
  const Distribution found = Filled(Histogram(), 1, 3001).Sorted();
  for (int i = 1; i <= 3000; ++i) {
    const double quantile = found.Quantile(i / 3000.0);
    ASSERT_EQ(quantile, std::round(quantile));
    ASSERT_NEAR(quantile, i, 0.01 * i);
  }
}

TEST(HistogramSketch, HasTheDocumentedBytes) {
  const auto bytes = [](std::vector<double> values) { return StoredForm(HistogramOf(values)); };
  EXPECT_EQ(bytes({NAN}), FromHex("51454801 bf 00"));
  EXPECT_EQ(bytes({7, -2, 7, 7, -0.0}), FromHex("51454801 bf 03 06 02 0d01"));
  EXPECT_EQ(bytes({0.5}), FromHex("51454801 3f 01 000000000000e03f 00"));
  EXPECT_EQ(bytes({0.5, 0.5}), FromHex("51454801 3f 01 000000000000e03f 02"));
  std::vector<double> near_one;
  for (int i = 1; i <= 300; ++i) near_one.push_back(1 + i * DBL_EPSILON);
  EXPECT_EQ(bytes(near_one),
            FromHex("51454801 14 01 010000000000f03f 2c0100000000f03f 818080e810 aa02"));
}

TEST(HistogramSketch, RefusesToOverflow) {
  Histogram sketch = Filled(Histogram(), 0, 2);
  const auto double_it = [&] { sketch.Merge(StoredForm(sketch)); };
  for (int i = 0; i < 61; ++i) double_it();
  EXPECT_EQ(sketch.Sorted().Rank(0), 0.5);
  EXPECT_THAT(double_it, IsRefused(ErrorCode::kData, "overflow"));
}

TEST(HistogramSketch, TakesInAKllSketchWithItsCountAndExtremes) {
  for (const int count : {1, 2, 150, 20'000}) {
    Histogram sketch;
    sketch.AddSample(Kll::Read(StoredForm(Filled(Kll(200), 0, count))));
    const Distribution found = sketch.Sorted();
    EXPECT_THAT(found.Histogram({}), ::testing::ElementsAre(count));
    EXPECT_EQ(found.Quantile(0), 0);
    EXPECT_EQ(found.Quantile(1), count - 1);
    EXPECT_NEAR(found.Quantile(0.5), std::ceil(count * 0.5) - 1, count > 200 ? 0.02 * count : 0);
  }
}

}  // namespace
}  // namespace quern::internal
