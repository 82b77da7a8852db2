#include "catalog/persistent_set.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace quern::internal {
namespace {

using Entry = std::pair<int, int>;

struct KeyOfEntry {
  int operator()(const Entry& entry) const {
    ++calls;
    return entry.first;
  }
  static inline size_t calls = 0;
};

using Set = PersistentSet<Entry, KeyOfEntry>;

std::map<int, int> Contents(const Set& set) {
  std::map<int, int> contents;
  for (const Entry& entry : set) {
    EXPECT_TRUE(contents.empty() || contents.rbegin()->first < entry.first);
    contents.insert(entry);
  }
  return contents;
}

TEST(PersistentSet, EveryVersionKeepsItsContentsAndKnowsItsChanges) {
  std::mt19937 random(1);
  std::vector<std::pair<Set, std::map<int, int>>> versions(1);
  for (int step = 0; step < 600; ++step) {
    auto [set, expected] = versions.back();
    const int key = static_cast<int>(random() % 50);
    if (random() % 3 == 0) {
      set.Erase(key);
      expected.erase(key);
    } else {
      set.Put({key, expected[key] = static_cast<int>(random() % 3)});
    }
    ASSERT_EQ(set.Find(key) != nullptr, expected.contains(key));
    auto [old, patched] = versions[random() % versions.size()];
    ASSERT_EQ(Contents(old), patched);
    set.ForEachChangeSince(old, [&, &patched = patched](const Entry* was, const Entry* is) {
      EXPECT_TRUE(was == nullptr || is == nullptr || *was != *is);
      if (was != nullptr) patched.erase(was->first);
      if (is != nullptr) patched.insert(*is);
    });
    ASSERT_EQ(patched, expected);
    versions.emplace_back(set, expected);
  }
}

TEST(PersistentSet, OneChangeCostsLittleAmongManyEntries) {
  Set before;
  for (int key = 0; key < 10'000; ++key) before.Put({2 * key, 0});
  KeyOfEntry::calls = 0;
  int changes = 0;
  for (int key = 0; key < 20'000; key += 199) {
    Set after = before;
    after.Put({key, 1});
    after.ForEachChangeSince(before, [&](const Entry*, const Entry*) { ++changes; });
  }
  EXPECT_EQ(changes, 101);
  EXPECT_LT(KeyOfEntry::calls / changes, 500);
}

}  // namespace

}  // namespace quern::internal
