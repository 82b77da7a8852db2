#include "column/key_table.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace quern::internal {
namespace {

// Some seeds give many keys one hash, which a real hash does once in a long while.
TEST(KeyTable, NumbersEachDistinctKeyOnceWhateverItsHash) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    std::mt19937_64 random(seed);
    const uint64_t variety = seed % 3 == 0 ? 40 : 5000;
    const auto draw = [&](size_t rows, std::vector<uint64_t>& hashes) {
      Vector keys = Vector::Flat(TypeId::kBigInt, rows);
      hashes.clear();
      for (int64_t& key : std::span(keys.mutable_values<int64_t>(), rows)) {
        key = static_cast<int64_t>(random() % variety);
        hashes.push_back(seed % 2 == 0 ? HashWord(key) : static_cast<uint64_t>(key / 3) << 40);
      }
      return keys;
    };

    KeyTable table({{Type(TypeId::kBigInt)}});
    std::map<int64_t, uint32_t> numbers;
    std::vector<uint64_t> hashes;
    for (int batch = 0; batch < 8; ++batch) {
      const Vector keys = draw(1 + random() % 900, hashes);
      std::vector<uint32_t> ids(keys.size());
      table.LookUp({&keys, 1}, hashes.data(), ids.data());
      for (size_t row = 0; row < ids.size(); ++row) {
        const auto known = numbers.find(keys.At<int64_t>(row));
        ASSERT_EQ(ids[row], known != numbers.end() ? known->second : WordTable::kAbsent) << seed;
      }
      table.Insert({&keys, 1}, hashes.data(), ids.data());
      for (size_t row = 0; row < ids.size(); ++row) {
        ASSERT_EQ(numbers.try_emplace(keys.At<int64_t>(row), ids[row]).first->second, ids[row])
            << seed;
      }
    }
    ASSERT_EQ(table.size(), numbers.size());
    for (const auto& [key, id] : numbers) ASSERT_EQ(table.Keys()[0].At<int64_t>(id), key) << seed;
  }
}

}  // namespace
}  // namespace quern::internal
