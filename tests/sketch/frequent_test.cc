#include <cmath>
#include <map>
#include <random>

#include "sketch/sketches.h"

namespace quern::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

TEST(Frequent, IsExactWhileItemsFit) {
  Frequent sketch(3);
  for (const char* item : {"b", "", "a", "b", "a", "c", "b", "d", "e"}) sketch.Add(item);
  const Frequent read = Frequent::Read(StoredForm(sketch));
  EXPECT_THAT(read.Top(3), ElementsAre(FieldsAre("b", 3), FieldsAre("a", 2), FieldsAre("", 1)));
  EXPECT_EQ(read.Top(100).size(), 6);
  EXPECT_EQ(read.Count("z"), 0);
}

TEST(Frequent, HoldsItsStatedErrorAcrossMergesOfDifferentSizes) {
  constexpr int kCount = 40'000;
  std::mt19937_64 random(5);
  std::map<std::string, int64_t> truth;
  std::vector<Frequent> parts = {Frequent(9), Frequent(7), Frequent(8)};
  for (int i = 0; i < kCount; ++i) {
    const std::string item = Concat(static_cast<int>(std::pow(5000, random() % 9973 / 9973.0)));
    ++truth[item];
    parts[i % parts.size()].Add(item);
  }
  Frequent merged(10);
  for (const Frequent& part : parts) merged.Merge(StoredForm(part));
  EXPECT_LE(merged.Top(1000).size(), Frequent::CapacityAt(7));
  EXPECT_EQ(merged.Top(1)[0].text, "1");
  for (const auto& [item, count] : truth) {
    const int64_t estimate = merged.Count(item);
    EXPECT_TRUE(estimate == 0 || estimate >= count) << item;
    EXPECT_LE(std::abs(estimate - count), 3.5 / 128 * kCount) << item;
  }
}

// A bad order: the item comes first, and the others make the median that is cut as high as can be.
TEST(Frequent, KeepsAnItemWithAThousandthOfTheRowsAtSize12) {
  constexpr int kCount = 60'000;
  Frequent sketch(12);
  sketch.Add("wanted", kCount / 1000);
  for (int i = 0; i < 1540; ++i) sketch.Add(Concat("other", i), 37);
  for (int i = 0; i < kCount - kCount / 1000 - 1540 * 37; ++i) sketch.Add(Concat(i));
  EXPECT_EQ(sketch.Top(1)[0].text, "wanted");
}

TEST(Frequent, CanMergeASmallerSketchWithoutShrinking) {
  Frequent sketch = Filled(Frequent(8), 0, 100);
  sketch.MergeKeepingSize(StoredForm(Filled(Frequent(3), 0, 5)));
  EXPECT_EQ(sketch.Top(1000).size(), 100);
  EXPECT_EQ(sketch.Count("4"), 2);
}

TEST(Frequent, TakesMemoryForItsItemsAndNotForItsSize) {
  EXPECT_EQ(Filled(Frequent(12), 0, 3).Bytes(), Filled(Frequent(3), 0, 3).Bytes());
}

TEST(Frequent, ReadsStringsAndIntegers) {
  const std::string two_counts =
      "04010a04 03000000 02000000 00000000 0400000000000000 0000000000000000"
      "0100000000000000 0300000000000000";
  const auto top = [&](const std::string& items) {
    const Frequent sketch = Frequent::Read(FromHex(two_counts + items));
    return Concat(sketch.Top(2)[0].text, " ", sketch.Top(2)[1].text);
  };
  EXPECT_EQ(top("01000000 63 02000000 6162"), "ab c");
  EXPECT_EQ(top("04000000 61626364 04000000 65666768"), "efgh abcd");
  EXPECT_EQ(top("0400000000000000 ffffffffffffffff"), "-1 4");
}

}  // namespace
}  // namespace quern::internal
