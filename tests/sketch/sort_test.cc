#include "sketch/sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace quern::internal {
namespace {

TEST(SortNumbers, AgreesWithTheStandardLibrary) {
  std::mt19937_64 random(7);
  for (size_t size = 0; size < 150; ++size) {
    for (const uint64_t kinds : {2, 9, 1'000'000}) {
      std::vector<double> values(size);
      for (double& value : values) value = 1 / (static_cast<double>(random() % kinds) - 1);
      std::vector<double> expected = values;
      std::sort(expected.begin(), expected.end());
      SortNumbers<double>(values);
      ASSERT_EQ(values, expected);
    }
  }
}

}  // namespace
}  // namespace quern::internal
