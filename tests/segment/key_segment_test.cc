#include "segment/key_segment.h"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <random>

#include "base/error.h"
#include "store/memory_store.h"

namespace quern::internal {
namespace {

class KeySegmentTest : public ::testing::Test {
 protected:
  KeyEntry Entry(std::string key, int64_t time = 0, int64_t version = 0) {
    const std::string& kept = keys_.emplace_back(std::move(key));
    return {HashOfKey(kept), time, version, kept.data(), static_cast<uint32_t>(kept.size()), 0};
  }

  static std::vector<KeyEntry> Sorted(const std::vector<KeyEntry>& entries) {
    std::vector<KeyEntry> sorted(entries.size());
    SortByHash(entries, sorted.data());
    return sorted;
  }

  void Write(const std::vector<KeyEntry>& entries) {
    const std::unique_ptr<NewFile> file = store_->Create("keys.segment");
    KeySegmentWriter writer(*file);
    writer.Add(Sorted(entries), {});
    info_ = writer.Finish(kAllKeyHashes, true);
    info_.file = "keys.segment";
    file->Close();
  }

  using Found = std::map<std::string_view, std::pair<int64_t, int64_t>>;

  Found Search(const std::vector<KeyEntry>& wanted) {
    const std::vector<KeyEntry> sorted = Sorted(wanted);
    Found found;
    KeySegment(info_, *store_, cache_)
        .Search(KeyProbes(sorted), [&](size_t i, const KeyEntry& entry) {
          found[sorted[i].key()] = {entry.time, entry.version};
        });
    return found;
  }

  static Found AllOf(const std::vector<KeyEntry>& entries) {
    Found all;
    for (const KeyEntry& entry : entries) all[entry.key()] = {entry.time, entry.version};
    return all;
  }

  const std::unique_ptr<Store> store_ = MakeMemoryStore();
  MemoryBudget budget_{size_t{1} << 30};
  BlockCache cache_{budget_.limit(), budget_};
  std::deque<std::string> keys_;
  SegmentInfo info_;
};

TEST_F(KeySegmentTest, FindsExactlyItsKeys) {
  std::mt19937_64 random;
  for (const int count : {1, 2, 70, 3000}) {
    const int64_t step = count == 70 ? 1000 : count == 2 ? 1 : 1'000'000;
    std::vector<KeyEntry> stored = {Entry("", -step, std::numeric_limits<int64_t>::min())};
    std::vector<KeyEntry> wanted = stored;
    for (int i = 1; i < count; ++i) {
      const auto time = static_cast<int64_t>(random() % 100'000) * step;
      const std::string key = Concat(i, std::string(random() % 150, 'x'));
      wanted.push_back(stored.emplace_back(Entry(key, time, static_cast<int64_t>(random()))));
      wanted.push_back(Entry(key + "y"));
    }
    Write(stored);
    EXPECT_EQ(Search(wanted), AllOf(stored));
    KeySegment(info_, *store_, cache_).Verify();
  }
}

TEST_F(KeySegmentTest, AnIdCostsLittleMoreThanItsBytes) {
  constexpr int kCount = 40'000;
  std::vector<KeyEntry> stored;
  for (int i = 0; i < kCount; ++i) {
    stored.push_back(Entry(Concat(1'000'000'000'000'000 + i), int64_t{i} * 60'000'000));
  }
  Write(stored);
  EXPECT_LT(info_.file_bytes, kCount * (16 + 6));
  EXPECT_EQ(KeySegment(info_, *store_, cache_).groups().size(), 2);
  std::erase_if(stored, [](const KeyEntry& entry) { return entry.hash % 50 != 0; });
  EXPECT_EQ(Search(stored), AllOf(stored));
}

// XXH3 multiplies each pair of words after mixing in its secret. A first word that equals the
// secret's makes the product 0, whatever the second is.
TEST_F(KeySegmentTest, KeysWithOneHashAreToldApart) {
  const auto colliding = [&](int number) {
    return Entry(
        Concat("\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe", 10'000'000 + number, "0123456789abcdef"),
        number);
  };
  std::vector<KeyEntry> stored;
  std::vector<KeyEntry> wanted;
  for (int i = 0; i < 200; ++i) {
    wanted.push_back(colliding(i));
    ASSERT_EQ(wanted.back().hash, wanted.front().hash);
    if (i % 2 == 1) stored.push_back(wanted.back());
  }
  Write(stored);
  EXPECT_EQ(Search(wanted), AllOf(stored));
}

TEST_F(KeySegmentTest, DamageToAnyByteIsNoticed) {
  std::vector<KeyEntry> stored;
  for (int i = 0; i < 70; ++i) stored.push_back(Entry(Concat(i), i));
  Write(stored);
  const std::string sound = store_->ReadRange(info_.file, 0, info_.file_bytes);
  for (size_t i = 0; i < sound.size(); ++i) {
    std::string damaged = sound;
    damaged[i] ^= 0x10;
    store_->Write(info_.file, damaged);
    EXPECT_THROW(KeySegment(info_, *store_, cache_).Verify(), Error) << i;
    try {
      EXPECT_EQ(Search(stored), AllOf(stored)) << i;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kCorrupt);
    }
  }
}

}  // namespace
}  // namespace quern::internal
