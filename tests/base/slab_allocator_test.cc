#include "base/slab_allocator.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <span>

namespace quern::internal {
namespace {

TEST(SlabAllocatorTest, WhatIsHeldKeepsItsBytesWhileSlabsAreSparedReusedAndTrimmed) {
  struct Held {
    std::shared_ptr<void> memory;
    std::span<uint32_t> words;
    uint32_t mark = 0;
  };
  SlabAllocator slabs(/*spare_bytes=*/4 << 20);
  std::mt19937 random(5);
  std::vector<Held> held(12);
  for (uint32_t step = 1; step <= 300; ++step) {
    Held& each = held[random() % held.size()];
    for (size_t at = 0; at < each.words.size(); at += 512) ASSERT_EQ(each.words[at], each.mark);
    each = {};
    if (step % 40 == 0) held.assign(held.size(), {});
    if (step % 25 == 0) slabs.Trim(/*tolerated_bytes=*/0);

    const size_t words = 1 + random() % 300'000;
    each.memory = slabs.Allocate(words * sizeof(uint32_t));
    each.words = {static_cast<uint32_t*>(each.memory.get()), words};
    each.mark = step;
    std::ranges::fill(each.words, step);
  }
}

}  // namespace
}  // namespace quern::internal
