// HyperLogLog and Theta. The bytes in hexadecimal were made by Apache DataSketches 5.2.
#include <cmath>
#include <random>

#include "simd/kernels.h"
#include "sketch/sketches.h"

namespace quern::internal {
namespace {

double EstimateOf(const Hll& sketch) { return sketch.Estimate(); }
double EstimateOf(const Theta& sketch) { return sketch.Sample().Estimate(); }
EstimateBounds BoundsOf(const Hll& sketch, int sigmas) { return sketch.Bounds(sigmas); }
EstimateBounds BoundsOf(const Theta& sketch, int sigmas) { return sketch.Sample().Bounds(sigmas); }

TEST(Digest, IsTheSameForWordsTheirBytesAndEveryKernel) {
  std::mt19937_64 random(1);
  std::vector<int64_t> words(77);
  for (int64_t& word : words) word = static_cast<int64_t>(random());
  for (int set = 0; set <= static_cast<int>(BestInstructionSet()); ++set) {
    std::vector<uint64_t> first(words.size());
    std::vector<uint64_t> second(words.size());
    simd::KernelsFor(static_cast<InstructionSet>(set))
        .murmur(words.data(), words.size(), kSketchSeed, first.data(), second.data());
    for (size_t i = 0; i < words.size(); ++i) {
      const Digest digest = DigestOfBytes({reinterpret_cast<const char*>(&words[i]), 8});
      EXPECT_EQ(std::pair(first[i], second[i]), std::pair(digest.first, digest.second));
      EXPECT_EQ(DigestOfWord(words[i]).second, digest.second);
    }
  }
}

template <typename Sketch>
class DistinctSketch : public ::testing::Test {};
using DistinctSketches = ::testing::Types<Hll, Theta>;
TYPED_TEST_SUITE(DistinctSketch, DistinctSketches);

TYPED_TEST(DistinctSketch, CountsSmallSetsExactlyInFewBytes) {
  TypeParam sketch(12);
  for (int64_t count = 0; count <= 384; ++count) {
    ASSERT_EQ(EstimateOf(sketch), count);
    ASSERT_EQ(BoundsOf(sketch, 3).low, count);
    ASSERT_EQ(BoundsOf(sketch, 3).high, count);
    ASSERT_LE(StoredForm(sketch).size(), 16 + 8 * count);
    sketch = Filled(std::move(sketch), count / 2, count + 1);
  }
}

TYPED_TEST(DistinctSketch, HasTheSameBytesHoweverItWasMade) {
  std::mt19937_64 random(2);
  for (const int lg_k : {4, 7, 8, 10}) {
    for (const int64_t count : {1, 7, 8, 17, 24, 25, 96, 97, 1024, 1025, 5000}) {
      std::vector<TypeParam> parts(5, TypeParam(lg_k));
      for (int64_t i = count; i-- > 0;) {
        for (int copy = 0; copy < 2; ++copy) parts[random() % parts.size()].Add(DigestOfWord(i));
      }
      TypeParam merged(lg_k);
      for (const TypeParam& part : parts) merged.Merge(StoredForm(part));
      EXPECT_EQ(StoredForm(merged), StoredForm(Filled(TypeParam(lg_k), 0, count)))
          << lg_k << " " << count;
    }
  }
}

TYPED_TEST(DistinctSketch, OfALargerSizeStandsInForASmallerOne) {
  for (const int64_t count : {5, 50, 300, 9000}) {
    TypeParam small(8);
    small.Merge(StoredForm(Filled(TypeParam(11), 0, count)));
    EXPECT_EQ(StoredForm(small), StoredForm(Filled(TypeParam(8), 0, count)));
  }
}

TYPED_TEST(DistinctSketch, HoldsItsStatedErrorAndBounds) {
  constexpr int kTrials = 300;
  for (const int64_t count : {300, 700, 5000}) {
    double sum = 0;
    double squares = 0;
    int within_bounds = 0;
    for (int64_t trial = 0; trial < kTrials; ++trial) {
      const auto sketch = Filled(TypeParam(8), trial << 32, (trial << 32) + count);
      const double error = EstimateOf(sketch) / count - 1;
      sum += error;
      squares += error * error;
      within_bounds += BoundsOf(sketch, 2).low <= count && count <= BoundsOf(sketch, 2).high;
    }
    const double stated = 1.04 / 16;
    EXPECT_LT(std::sqrt(squares / kTrials), 1.12 * stated) << count;
    EXPECT_LT(std::abs(sum / kTrials), 3 * stated / std::sqrt(kTrials)) << count;
    EXPECT_GE(within_bounds, 0.92 * kTrials) << count;
  }
}

TEST(Hll, MergesAtTheSmallerSizeInEitherOrder) {
  for (const int64_t small : {3, 2000}) {
    for (const int64_t large : {3, 100, 2000}) {
      const Hll a = Filled(Hll(8), -small, 0);
      const Hll b = Filled(Hll(12), 0, large);
      for (auto [into, from] : {std::pair(a, b), std::pair(b, a)}) {
        into.Merge(StoredForm(from));
        EXPECT_EQ(StoredForm(into), StoredForm(Filled(Hll(8), -small, large)));
      }
    }
  }
}

TEST(Hll, ReadsEveryForm) {
  const std::string summary = "fe8c72ee e2c98140 00000000 0000dd3f 00000000 00000000";
  const std::string dense = StoredForm(Filled(Hll(4), 0, 500));
  for (const std::string& hex : {
           "0a010704 00080402" + summary + "04000000 00000000 02412431 10020133",
           "0a010704 00000402" + summary + "04000000 00000000 02412431 10020133" +
               std::string(32, '0'),
           "0a010704 00080006" + summary + "00000000 00000000 06512088 511c4461 1005711c 00",
           "0a010704 0008000a" + summary + "00000000 00000000 06040508 08060507 04050604 05040707",
       }) {
    EXPECT_EQ(StoredForm(Hll::Read(FromHex(hex))), dense) << hex;
  }
  const std::string list = FromHex("02010708 03080300 cbd7c204 2bf2fb06 862ff90d");
  EXPECT_EQ(StoredForm(Filled(Hll(8), 0, 3)), list);
  const std::string updatable = "02010708 03000300 cbd7c204 2bf2fb06 862ff90d";
  EXPECT_EQ(StoredForm(Hll::Read(FromHex(updatable + std::string(40, '0')))), list);
}

TEST(Hll, KeepsRanksThatANibbleCannotHold) {
  Hll sketch = Filled(Hll(6), 0, 200);
  const double before = sketch.Estimate();
  for (const uint64_t slot : {0, 33, 63}) sketch.Add({slot, slot});
  const std::string stored = StoredForm(sketch);
  EXPECT_EQ(stored.size(), 40 + 32 + 3 * 4);
  EXPECT_GT(sketch.Estimate(), before);
  EXPECT_EQ(StoredForm(Hll::Read(stored)), stored);
}

TEST(Theta, ReadsEveryForm) {
  const std::string three = FromHex(
      "02030300001acc93 0300000000000000 15f97dcbbd86a105 c397fc1281709d1e e56b61eec8804420");
  EXPECT_EQ(StoredForm(Filled(Theta(5), 0, 3)), three);
  for (const char* hex : {
           "0104033d 011acc93 032d0c35 ee5befc8 ae3efa70 d1dfa7ab 834e208f b6c9a844",
           "02030300000acc93 030000000000803f e56b61eec8804420 15f97dcbbd86a105 c397fc1281709d1e",
       }) {
    EXPECT_EQ(StoredForm(Theta::Read(FromHex(hex))), three) << hex;
  }
  // Java marks a single item with a flag, and leaves the seed out of an empty sketch.
  EXPECT_EQ(StoredForm(Theta::Read(FromHex("01030300003acc93 e56b61eec8804420"))),
            StoredForm(Filled(Theta(5), 0, 1)));
  EXPECT_TRUE(Theta::Read(FromHex("01030300001e0000")).empty());
  EXPECT_THAT([] { Theta::Read(FromHex("01030300001a1234 e56b61eec8804420")); },
              IsRefused(ErrorCode::kData, "seed"));
}

TEST(Theta, IntersectsAndSubtracts) {
  const auto sample = [](int64_t first, int64_t end) {
    return Filled(Theta(10), first, end).Sample();
  };
  EXPECT_EQ(Intersection(sample(0, 100), sample(70, 300)).Estimate(), 30);
  EXPECT_EQ(Difference(sample(0, 100), sample(70, 300)).Estimate(), 70);
  EXPECT_NEAR(Intersection(sample(0, 9000), sample(6000, 20000)).Estimate(), 3000, 600);
  EXPECT_NEAR(Difference(sample(0, 9000), sample(6000, 20000)).Estimate(), 6000, 800);
  EXPECT_TRUE(Intersection(sample(0, 9000), {}).empty());
  EXPECT_TRUE(Difference({}, sample(0, 9000)).empty());

  // Samples that share nothing do not prove that the sets share nothing.
  const ThetaSample none =
      ThetaSample::Read(StoredForm(Intersection(sample(0, 9000), sample(9000, 18000))));
  EXPECT_EQ(none.Estimate(), 0);
  EXPECT_GT(none.Bounds(2).high, 10);
}

}  // namespace
}  // namespace quern::internal
