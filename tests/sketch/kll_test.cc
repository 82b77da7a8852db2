#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "sketch/sketches.h"

namespace quern::internal {
namespace {

using ::testing::ElementsAre;

// Of a sketch of the integers from 0 up to `count`, after it has been stored.
double WorstRankError(const Kll& sketch, int64_t count) {
  const Distribution values = Kll::Read(StoredForm(sketch)).Sorted();
  EXPECT_THAT(values.Histogram({}), ElementsAre(count));
  EXPECT_EQ(values.Quantile(0), 0);
  EXPECT_EQ(values.Quantile(1), count - 1);
  double worst = 0;
  for (int percent = 1; percent < 100; ++percent) {
    const double rank = (values.Quantile(percent / 100.0) + 1) / count;
    worst = std::max(worst, std::abs(rank - percent / 100.0));
  }
  return worst;
}

TEST(Kll, IsExactUpToK) {
  Kll sketch(200);
  for (int i = 200; i > 0; --i) sketch.Add(i);
  sketch.Add(NAN);
  const Distribution values = Kll::Read(StoredForm(sketch)).Sorted();
  for (int i = 1; i <= 200; ++i) {
    EXPECT_EQ(values.Quantile(i / 200.0), i);
    EXPECT_EQ(values.Rank(i + 0.5), i / 200.0);
  }
  EXPECT_EQ(values.Rank(0), 0);
  EXPECT_EQ(values.Rank(NAN), 1);
  EXPECT_THAT(values.Histogram(std::array{0.0, 10.0, 150.5}), ElementsAre(0, 10, 140, 50));
  EXPECT_THAT(
      [&] {
        values.Histogram(std::array{2.0, 1.0});
      },
      IsRefused(ErrorCode::kInvalid, "edge 2"));
  EXPECT_THAT([&] { values.Quantile(1.5); }, IsRefused(ErrorCode::kInvalid, "from 0 to 1"));
}

TEST(Kll, HoldsItsStatedErrorInAnyOrder) {
  std::mt19937_64 random(3);
  for (const int64_t count : {201, 1000, 30'000, 400'003}) {
    std::vector<double> values(count);
    std::iota(values.begin(), values.end(), 0);
    for (int order = 0; order < 3; ++order) {
      Kll sketch(200);
      for (const double value : values) sketch.Add(value);
      EXPECT_LT(WorstRankError(sketch, count), 0.0165) << count << " " << order;
      order == 0 ? std::ranges::reverse(values) : std::ranges::shuffle(values, random);
    }
  }
}

TEST(Kll, HoldsItsStatedErrorAcrossMerges) {
  constexpr int64_t kCount = 100'000;
  std::mt19937_64 random(4);
  for (const size_t parts : {2, 300, 30'000}) {
    std::vector<Kll> sketches(parts, Kll(200));
    for (int64_t i = 0; i < kCount; ++i) sketches[random() % parts].Add(i);
    Kll merged(200);
    for (const Kll& sketch : sketches) merged.Merge(StoredForm(sketch));
    EXPECT_LT(WorstRankError(merged, kCount), 0.0165) << parts;
  }
}

TEST(Kll, CountsEveryValueWhileItSamples) {
  Kll sketch(8);
  for (int64_t count = 1; count < 3000; ++count) {
    const auto value = static_cast<double>(count - 1);
    count % 7 == 0 ? sketch.Merge(StoredForm(Filled(Kll(8), count - 1, count))) : sketch.Add(value);
    ASSERT_EQ(sketch.Sorted().Rank(value), 1) << count;
    ASSERT_EQ(Kll::Read(StoredForm(sketch)).Sorted().Rank(value), 1) << count;
  }
}

TEST(Kll, MergesAtTheSmallerSize) {
  Kll sketch = Filled(Kll(400), 0, 5000);
  sketch.Merge(StoredForm(Kll(8)));
  sketch.Merge(StoredForm(Filled(Kll(50), 5000, 10'000)));
  EXPECT_EQ(LoadUnaligned<uint16_t>(&StoredForm(sketch)[4]), 50);
  EXPECT_LT(WorstRankError(sketch, 10'000), 0.06);
}

TEST(Kll, WritesWhatApacheDataSketchesDoes) {
  EXPECT_EQ(StoredForm(Kll(8)), FromHex("02010f01 08000800"));
  EXPECT_EQ(StoredForm(Filled(Kll(8), 0, 1)), FromHex("02020f04 08000800 0000000000000000"));
  Kll three(8);
  for (const double value : {2, 1, 0}) three.Add(value);
  EXPECT_EQ(StoredForm(three),
            FromHex("05010f00 08000800 0300000000000000 08000100 05000000 0000000000000000"
                    "0000000000000040 0000000000000040 000000000000f03f 0000000000000000"));
}

}  // namespace
}  // namespace quern::internal
