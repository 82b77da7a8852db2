// Bloom filters, and exact sets of integers.
#include <roaring/roaring.h>

#include <map>
#include <random>
#include <set>

#include "sketch/sketches.h"

namespace quern::internal {
namespace {

TEST(Bloom, FindsEveryValueAndFewOthers) {
  for (const double error : {0.3, 0.01, 0.001}) {
    for (const int64_t count : {0, 1, 9, 5000}) {
      const Bloom filter = Filled(Bloom(BloomShape::For(5000, error)), 0, count);
      const std::string bytes = StoredForm(filter);
      const StoredBloom stored(bytes);
      const int64_t others = count < 5000 ? 1000 : 50'000;
      int found = 0;
      for (int64_t i = -others; i < count; ++i) {
        const bool contains = stored.Contains(DigestOfWord(i));
        ASSERT_EQ(contains, filter.Contains(DigestOfWord(i)));
        ASSERT_TRUE(contains || i < 0);
        found += contains && i < 0;
      }
      const double expected = count < 5000 ? 0 : error * others;
      EXPECT_NEAR(found, expected, 0.4 * expected) << error << " " << count;
    }
  }
}

TEST(Bloom, HasTheSameBytesHoweverItWasMade) {
  const Bloom empty(BloomShape::For(1000, 0.01));
  for (const int64_t count : {4, 25, 900}) {
    Bloom merged;
    merged.Merge(StoredForm(Bloom()));
    merged.Merge(StoredForm(Filled(empty, count / 2, count)));
    merged.Merge(StoredForm(Filled(empty, 0, count / 2 + 1)));
    EXPECT_EQ(StoredForm(merged), StoredForm(Filled(empty, 0, count)));
  }
}

TEST(Bloom, IsSmallUntilItsCapacityIsUsed) {
  EXPECT_EQ(StoredForm(Filled(Bloom(BloomShape::For(100'000'000, 0.01)), 0, 3)).size(), 16 + 3 * 8);
}

TEST(Bloom, RefusesWhatItCannotDo) {
  EXPECT_THAT([] { BloomShape::For(0, 0.1); }, IsRefused(ErrorCode::kInvalid, "capacity"));
  EXPECT_THAT([] { BloomShape::For(9, 1); }, IsRefused(ErrorCode::kInvalid, "error"));
  EXPECT_THAT([] { BloomShape::For(INT64_MAX, 0.1); }, IsRefused(ErrorCode::kLimit, "256 MiB"));
  const std::string other = StoredForm(Filled(Bloom(BloomShape::For(900, 0.1)), 0, 1));
  EXPECT_THAT([&] { Bloom(BloomShape::For(9, 0.1)).Merge(other); },
              IsRefused(ErrorCode::kData, "same capacity"));
}

// The portable 64-bit format, with CRoaring writing each 32-bit bitmap in it.
std::string RoaringBytesOf(const std::set<int64_t>& values) {
  std::map<uint32_t, std::vector<uint32_t>> buckets;
  for (const uint64_t value : values) buckets[value >> 32].push_back(value);
  ByteWriter out;
  out.Fixed(uint64_t{buckets.size()});
  for (const auto& [high, lows] : buckets) {
    out.Fixed(high);
    roaring_bitmap_t* bitmap = roaring_bitmap_of_ptr(lows.size(), lows.data());
    roaring_bitmap_portable_serialize(bitmap,
                                      Extend(out, roaring_bitmap_portable_size_in_bytes(bitmap)));
    roaring_bitmap_free(bitmap);
  }
  return out.bytes();
}

TEST(IntegerSet, IsExactAndStoredAsRoaring) {
  std::mt19937_64 random(6);
  for (const int shift : {0, 30, 45, 47, 51, 52, 62}) {
    for (const int count : {1, 100, 25'000}) {
      std::set<int64_t> truth;
      std::array<IntegerSet, 3> parts;
      for (int i = 0; i < (shift < 45 ? count / 10 + 1 : count); ++i) {
        const int64_t value = static_cast<int64_t>(random()) >> shift;
        truth.insert(value);
        parts[i % 8 % 3].Add(value);
      }
      parts[0].Merge(StoredForm(parts[1]));
      parts[2].Merge(StoredForm(parts[0]));
      EXPECT_EQ(IntegerSet::CountStored(StoredForm(parts[2])), truth.size());
      EXPECT_TRUE(StoredForm(parts[2]) == RoaringBytesOf(truth)) << shift << " " << count;
    }
  }
}

TEST(IntegerSet, TakesABitForEachOfDenseValues) {
  const IntegerSet set = Filled(IntegerSet(), 0, 300'000);
  EXPECT_LT(set.Bytes(), 100'000);
}

}  // namespace
}  // namespace quern::internal
