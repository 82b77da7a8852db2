#include <gmock/gmock.h>

#include <numeric>

#include "quern/quern.h"
#include "support/api_test.h"

namespace quern::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

class SketchApi : public ApiTest {
 protected:
  std::string BytesFrom(std::string_view sql, ListOf<Value> parameters = {}) {
    return std::string(connection_.Query(sql, parameters).Get<std::string_view>(0, 0));
  }

  static std::vector<int32_t> Counting(int32_t first, int32_t end) {
    std::vector<int32_t> values(end - first);
    std::iota(values.begin(), values.end(), first);
    return values;
  }
};

TEST_F(SketchApi, SeesEachTypeAsSqlDoes) {
  for (const Value& value :
       {Value(), Value(true), Value(-7), Value(UINT64_MAX), Value(-0.0), Value(""), Value("naïve"),
        Value(Blob{"\xFF"}), Value(kNewYear), Value(kNewYear + 1h), Value(Interval{1, 2, 3})}) {
    HllSketch distinct;
    distinct.Add(value);
    EXPECT_EQ(distinct.ToBytes(), BytesFrom("SELECT hll_sketch(?)", {value}));
    FrequentSketch frequent;
    frequent.Add(value);
    EXPECT_EQ(frequent.ToBytes(), BytesFrom("SELECT frequent_sketch(?)", {value}));
  }
}

TEST_F(SketchApi, AddsArraysWithNulls) {
  const std::vector<int32_t> values = Counting(0, 9000);
  std::vector<uint8_t> nulls(values.size());
  for (size_t i = 0; i < nulls.size(); i += 3) nulls[i] = 1;
  ThetaSketch sketch;
  sketch.AddAll({values, nulls});
  EXPECT_EQ(sketch.ToBytes(),
            BytesFrom("SELECT theta_sketch(i) FROM range(9000) t(i) WHERE i % 3 > 0"));
  EXPECT_FAILS(sketch.AddAll({Counting(0, 2), nulls}), kInvalid, "NULL");
}

TEST_F(SketchApi, MergesAndCombines) {
  auto low = ThetaSketch::FromBytes(BytesFrom("SELECT theta_sketch(i, 14) FROM range(9000) t(i)"));
  ThetaSketch high;
  high.AddAll(Counting(8000, 10'000));
  EXPECT_EQ(low.Intersect(high).Estimate(), 1000);
  EXPECT_EQ(low.Difference(high).Estimate(), 8000);
  low.Merge(high);
  low.Merge(low);
  EXPECT_THAT(low.EstimateBounds(2), FieldsAre(10'000, 10'000));

  KllSketch times;
  EXPECT_EQ(times.Quantile(0.5), std::nullopt);
  times.AddAll(Counting(1, 100));
  times.Add(100.0);
  times.Merge(KllSketch::FromBytes(times.ToBytes()));
  EXPECT_EQ(times.Quantile(0.5), 50);
  EXPECT_EQ(times.Rank(10), 0.1);
  EXPECT_THAT(times.Histogram({25}), ElementsAre(50, 150));
  EXPECT_EQ(Rows("SELECT kll_quantile(?, 1)", {Blob{times.ToBytes()}}), "100.0\n");
}

TEST_F(SketchApi, AHistogramHasTheBytesOfSql) {
  HistogramSketch times;
  EXPECT_EQ(times.Rank(1), std::nullopt);
  times.AddAll(Counting(1, 5000));
  times.Add(Value());
  times.Add(0.5);
  times.Merge(
      HistogramSketch::FromBytes(BytesFrom("SELECT histogram_sketch(-i) FROM range(5000) t(i)")));
  EXPECT_EQ(
      times.ToBytes(),
      BytesFrom("SELECT histogram_sketch(if(i = 5000, 0.5, i)) FROM range(-4999, 5001) t(i)"));
  EXPECT_NEAR(times.Quantile(0.9).value_or(0), 3999, 39);
  EXPECT_EQ(times.Rank(0), 0.5);
  EXPECT_FAILS(HistogramSketch::FromBytes(KllSketch().ToBytes()), kData, "KLL");
}

TEST(SketchGroups, ManySmallOnesFitInLittleMemory) {
  Database database(":memory:", {"threads=2", "memory_limit=6MB"});
  const Result right = database.Connect().Query(R"(
      SELECT count(*) FILTER (WHERE median = g + 10000 AND top = [0]) FROM (
        SELECT i % 10000 AS g, approx_quantile(i, 0.5) AS median, approx_top_k(i // 20000, 1) AS top
        FROM range(30000) t(i) GROUP BY g))");
  EXPECT_EQ(right.Get<int64_t>(0, 0), 10'000);
}

// DataSketches' KLL sketch of the one long 7.
constexpr std::string_view kKllOfLong("\2\2\x0F\4\xC8\0\x08\0\7\0\0\0\0\0\0\0", 16);

TEST_F(SketchApi, ReadsAKllSketchAsTheTypeThatItIsTold) {
  EXPECT_EQ(KllSketch::Import(kKllOfLong, "longs").Quantile(1), 7);
  EXPECT_FAILS(KllSketch::FromBytes(kKllOfLong), kData, "longs");
}

TEST_F(SketchApi, RefusesWrongSizesAndBytes) {
  EXPECT_FAILS(HllSketch(3), kInvalid, "from 4 to 21");
  EXPECT_FAILS(KllSketch().Quantile(2), kInvalid, "from 0 to 1");
  EXPECT_FAILS(BloomFilter::FromBytes(HllSketch().ToBytes()), kData, "HyperLogLog");
}

class SketchCApi : public ::testing::Test {
 protected:
  // 0 for success.
  static int CodeOf(quern_error* error) {
    const int code = error == nullptr ? 0 : quern_error_code(error);
    quern_error_free(error);
    return code;
  }

  quern_sketch* Keep(const std::function<quern_error*(quern_sketch**)>& make) {
    quern_sketch* sketch = nullptr;
    EXPECT_EQ(CodeOf(make(&sketch)), 0);
    return kept_.emplace_back(sketch, quern_sketch_free).get();
  }

  // Of 1, 2, 2, 3 and 3, after a trip through its bytes and a merge.
  quern_sketch* Fill(const std::function<quern_error*(quern_sketch**)>& make) {
    quern_sketch* sketch = Keep(make);
    const int64_t values[] = {1, 2, 2, 3};
    const quern_column column = {QUERN_TYPE_BIGINT, values, nullptr};
    EXPECT_EQ(CodeOf(quern_sketch_add_all(sketch, &column, 4)), 0);
    quern_bytes bytes;
    EXPECT_EQ(CodeOf(quern_sketch_to_bytes(sketch, &bytes)), 0);
    quern_sketch* read = Keep([&](auto out) { return quern_sketch_from_bytes(bytes, out); });
    quern_sketch* other = Keep(make);
    EXPECT_EQ(CodeOf(quern_sketch_add(other, &three_)), 0);
    EXPECT_EQ(CodeOf(quern_sketch_merge(read, other)), 0);
    return read;
  }

  const quern_value three_ = {QUERN_TYPE_BIGINT, {3}};
  std::vector<std::unique_ptr<quern_sketch, void (*)(quern_sketch*)>> kept_;
};

TEST_F(SketchCApi, CountsDistinctValues) {
  quern_sketch* hll = Fill([](auto out) { return quern_sketch_hll(12, out); });
  quern_sketch* theta = Fill([](auto out) { return quern_sketch_theta(12, out); });
  quern_sketch* same = Keep([&](auto out) { return quern_sketch_intersect(theta, theta, out); });
  quern_sketch* none = Keep([&](auto out) { return quern_sketch_difference(theta, theta, out); });
  for (const auto& [sketch, count] : {std::pair(hll, 3), {theta, 3}, {same, 3}, {none, 0}}) {
    double estimate = -1;
    quern_bounds bounds = {};
    EXPECT_EQ(CodeOf(quern_sketch_estimate(sketch, &estimate)), 0);
    EXPECT_EQ(CodeOf(quern_sketch_bounds(sketch, 2, &bounds)), 0);
    EXPECT_EQ(estimate, count);
    EXPECT_THAT(bounds, FieldsAre(count, count));
  }
  quern_sketch* refused = hll;
  EXPECT_EQ(CodeOf(quern_sketch_intersect(theta, hll, &refused)), QUERN_INVALID);
  EXPECT_EQ(refused, nullptr);
  EXPECT_EQ(CodeOf(quern_sketch_merge(hll, theta)), QUERN_INVALID);
  EXPECT_EQ(CodeOf(quern_sketch_estimate(hll, nullptr)), QUERN_INVALID);
  EXPECT_EQ(CodeOf(quern_sketch_add(nullptr, &three_)), QUERN_INVALID);
  EXPECT_EQ(CodeOf(quern_sketch_from_bytes({"no sketch", 9}, &refused)), QUERN_DATA);
}

TEST_F(SketchCApi, GivesQuantiles) {
  quern_sketch* kll = Fill([](auto out) { return quern_sketch_kll(200, out); });
  double median = 0;
  double rank = 0;
  const double edge = 2;
  int64_t counts[2] = {};
  EXPECT_EQ(CodeOf(quern_sketch_quantile(kll, 0.5, &median)), 0);
  EXPECT_EQ(CodeOf(quern_sketch_rank(kll, 1, &rank)), 0);
  EXPECT_EQ(CodeOf(quern_sketch_histogram(kll, &edge, 1, counts)), 0);
  EXPECT_EQ(median, 2);
  EXPECT_EQ(rank, 0.2);
  EXPECT_THAT(counts, ElementsAre(3, 2));
  EXPECT_EQ(CodeOf(quern_sketch_estimate(kll, &rank)), QUERN_INVALID);
}

TEST_F(SketchCApi, GivesQuantilesOfHistogramsAndImportedSketches) {
  quern_sketch* histogram = Fill(quern_sketch_exponential_histogram);
  double found = 0;
  EXPECT_EQ(CodeOf(quern_sketch_quantile(histogram, 0.5, &found)), 0);
  EXPECT_EQ(found, 2);
  EXPECT_EQ(CodeOf(quern_sketch_rank(histogram, 1, &found)), 0);
  EXPECT_EQ(found, 0.2);

  const quern_bytes bytes = {kKllOfLong.data(), kKllOfLong.size()};
  quern_sketch* kll = Keep([&](auto out) { return quern_sketch_kll_import(bytes, "longs", out); });
  EXPECT_EQ(CodeOf(quern_sketch_quantile(kll, 0.5, &found)), 0);
  EXPECT_EQ(found, 7);
  EXPECT_EQ(CodeOf(quern_sketch_merge(histogram, kll)), QUERN_INVALID);
  EXPECT_EQ(CodeOf(quern_sketch_kll_import(bytes, nullptr, &kll)), QUERN_INVALID);
}

TEST_F(SketchCApi, FindsItems) {
  quern_sketch* frequent = Fill([](auto out) { return quern_sketch_frequent(10, out); });
  quern_frequent_items top = {};
  int64_t count = 0;
  EXPECT_EQ(CodeOf(quern_sketch_top(frequent, 2, &top)), 0);
  EXPECT_EQ(CodeOf(quern_sketch_count(frequent, &three_, &count)), 0);
  ASSERT_EQ(top.size, 2);
  EXPECT_EQ(std::string_view(top.items[1].text.data, top.items[1].text.size), "3");
  EXPECT_EQ(top.items[1].count, 2);
  EXPECT_EQ(count, 2);

  quern_sketch* bloom = Fill([](auto out) { return quern_sketch_bloom(100, 0.001, out); });
  for (const int64_t number : {1, 3, 4}) {
    const quern_value value = {QUERN_TYPE_BIGINT, {number}};
    bool found = false;
    EXPECT_EQ(CodeOf(quern_sketch_contains(bloom, &value, &found)), 0);
    EXPECT_EQ(found, number < 4);
  }
}

}  // namespace
}  // namespace quern::testing
