#include "segment/row_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

namespace quern::internal {
namespace {

TEST(OrderOfStrings, AgreesWithASetWhateverTheyShare) {
  std::mt19937 random(5);
  std::set<std::string> sorted;
  for (int i = 0; i < 3000; ++i) {
    std::string text(random() % 4 * 7, 'p');
    for (size_t more = random() % 20; more > 0; --more) text += "\0\0\0\0a\xFF"[random() % 6];
    sorted.insert(text);
  }
  std::vector<std::string_view> shuffled(sorted.begin(), sorted.end());
  std::ranges::shuffle(shuffled, random);
  std::vector<std::string> found;
  for (const uint32_t position : OrderOfStrings(shuffled)) found.emplace_back(shuffled[position]);
  EXPECT_EQ(found, std::vector(sorted.begin(), sorted.end()));
}

}  // namespace
}  // namespace quern::internal
