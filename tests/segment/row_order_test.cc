#include "segment/row_order.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

namespace quern::internal {
namespace {

TEST(PlacesOfRows, AgreesWithAStableSortWhateverTheKeysWidths) {
  std::mt19937_64 random(6);
  for (int round = 0; round < 100; ++round) {
    const size_t rows = 1 + random() % 3000;
    std::vector<std::vector<uint64_t>> keys(1 + random() % 4, std::vector<uint64_t>(rows));
    std::vector<SortColumn> columns;
    for (std::vector<uint64_t>& key : keys) {
      const uint64_t greatest = ~uint64_t{0} >> random() % 64;
      const std::vector<uint64_t> pool = {0, greatest, random() & greatest, random() & greatest};
      for (uint64_t& code : key) code = pool[random() % pool.size()];
      columns.push_back({{key.data(), 8}, greatest});
    }
    std::vector<uint32_t> order(rows);
    std::iota(order.begin(), order.end(), 0);
    for (size_t k = keys.size(); k-- > 0;) {
      std::ranges::stable_sort(order, {}, [&](uint32_t row) { return keys[k][row]; });
    }
    const std::vector<uint32_t> places = PlacesOfRows(columns, rows);
    for (uint32_t place = 0; place < rows; ++place) {
      ASSERT_EQ(places.empty() ? order[place] : places[order[place]], place) << round;
    }
  }
}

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
  StringInterner strings;
  std::vector<uint32_t> ids(shuffled.size());
  strings.Intern(shuffled.data(), shuffled.size(), ids.data());
  for (const uint32_t id : OrderOfStrings(strings)) found.emplace_back(strings[id]);
  EXPECT_EQ(found, std::vector(sorted.begin(), sorted.end()));
}

}  // namespace
}  // namespace quern::internal
