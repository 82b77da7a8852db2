#include "segment/block_cache.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <span>

namespace quern::internal::segment_tests {
namespace {

constexpr size_t kValueBytes = 1000;

// A cache with room for 40 values, and scans of some of 200 of them.
class CacheAdmissionTest : public ::testing::Test {
 protected:
  ~CacheAdmissionTest() override {
    for (BlockCache::Slot& slot : slots_) cache_.Forget(slot);
  }

  // Returns the hits. A miss reads this share of its value.
  size_t Scan(size_t from, size_t to, size_t one_in = 1) {
    size_t hits = 0;
    for (BlockCache::Slot& slot : std::span(slots_).subspan(from, to - from)) {
      if (cache_.Find(slot) != nullptr) {
        ++hits;
      } else if (cache_.ShouldAdmit(slot, kValueBytes / one_in, kValueBytes)) {
        cache_.Get(slot, [] { return BlockCache::Loaded{std::make_shared<int>(), kValueBytes}; });
      }
    }
    return hits;
  }

  MemoryBudget budget_{size_t{1} << 30};
  BlockCache cache_{40 * kValueBytes, budget_};
  std::array<BlockCache::Slot, 200> slots_;
};

TEST_F(CacheAdmissionTest, AScanThatIsNotRepeatedTakesNoMemory) {
  Scan(0, 30);
  EXPECT_EQ(cache_.bytes(), 0);
}

TEST_F(CacheAdmissionTest, AValueIsKeptOnceReadingItHasCostEnough) {
  for (int run = 0; run < 3; ++run) {
    Scan(0, 10);
    Scan(10, 20, /*one_in=*/10);
  }
  EXPECT_EQ(Scan(0, 10), 10);
  EXPECT_EQ(Scan(10, 20, 10), 0);
  for (int run = 0; run < 30; ++run) Scan(10, 20, 10);
  EXPECT_EQ(Scan(10, 20, 10), 10);
}

TEST_F(CacheAdmissionTest, AScanLargerThanTheCacheKeepsAPartOfItselfAndSparesWhatIsHot) {
  for (int run = 0; run < 3; ++run) Scan(0, 10);
  for (int run = 0; run < 12; ++run) {
    const size_t hits = Scan(100, 200);
    EXPECT_TRUE(run < 3 || hits == 30) << run << ": " << hits;
    EXPECT_EQ(Scan(0, 10), 10) << run;
  }
}

TEST_F(CacheAdmissionTest, WhatIsNoLongerUsedMakesWay) {
  for (int run = 0; run < 4; ++run) Scan(0, 40);
  for (int run = 0; run < 3; ++run) Scan(100, 140);
  EXPECT_EQ(Scan(100, 140), 40);
}

TEST(BlockCacheTest, LeavesAnEighthOfTheBudgetFreeForAsLongAsItHoldsAnything) {
  MemoryBudget budget(8000);
  BlockCache cache(budget.limit(), budget);
  std::array<BlockCache::Slot, 100> slots;
  for (BlockCache::Slot& slot : slots) {
    cache.Get(slot, [] { return BlockCache::Loaded{std::make_shared<int>(), 100}; });
  }
  EXPECT_EQ(cache.bytes(), 7000);
  Reservation query(&budget);
  query.Resize(3000, "a query");
  EXPECT_EQ(cache.bytes(), 4000);
  query.Resize(8000, "a query");
  EXPECT_EQ(cache.bytes(), 0);
}

}  // namespace
}  // namespace quern::internal::segment_tests
