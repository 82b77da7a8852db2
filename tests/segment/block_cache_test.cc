#include "segment/block_cache.h"

#include <gtest/gtest.h>

#include "segment/sample.h"
#include "segment/segment_column.h"

namespace quern::internal::segment_tests {
namespace {

TEST(BlockCacheTest, ValuesOnTrialPushOutOnlyEachOther) {
  constexpr size_t kBytes = BlockCache::kTrialBytes / 4;
  MemoryBudget budget(size_t{1} << 30);
  BlockCache cache(6 * kBytes, budget);
  std::array<BlockCache::Slot, 20> slots;
  for (size_t i = 0; i < slots.size(); ++i) {
    cache.Get(slots[i], [i] {
      return BlockCache::Loaded{std::make_shared<size_t>(i), kBytes, /*on_trial=*/i > 0};
    });
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    EXPECT_EQ(BlockCache::Holds(slots[i]), i == 0 || i >= 16) << i;
  }
  EXPECT_EQ(cache.bytes(), 5 * kBytes);
  for (BlockCache::Slot& slot : slots) cache.Forget(slot);
  EXPECT_EQ(budget.used(), 0);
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

TEST(BlockCacheTest, KeepsTheBlocksOfAScanThatIsRepeated) {
  Sample sample(2 * kBlockRows, size_t{1} << 30);
  const std::shared_ptr<const Segment> segment = sample.Open();
  const auto for_each_block = [&](auto visit) {
    for (ColumnId id = 0; id < sample.columns.size(); ++id) {
      const SegmentColumn& column = *segment->FindColumn(id);
      for (size_t block = 0; block < column.block_count(); ++block) {
        if (!column.stats(block).is_constant()) visit(column, block);
      }
    }
  };
  const auto read = [](const SegmentColumn& column, size_t block) { column.ReadBlock(block); };

  for_each_block(read);
  EXPECT_LE(sample.cache.bytes(), BlockCache::kTrialBytes);
  for_each_block(read);
  EXPECT_GT(sample.cache.bytes(), BlockCache::kTrialBytes);
  for_each_block([](const SegmentColumn& column, size_t block) {
    EXPECT_TRUE(column.WantBlock(block).is_decoded) << column.id() << " " << block;
  });
}

}  // namespace
}  // namespace quern::internal::segment_tests
