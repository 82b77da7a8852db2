#include <gmock/gmock.h>

#include "store/disk_store.h"
#include "store/memory_store.h"
#include "support/child.h"
#include "support/expect_error.h"
#include "support/scratch_folder.h"

namespace quern::internal {
namespace {

class StoreTest : public ::testing::TestWithParam<bool> {
 protected:
  const testing::ScratchFolder folder_;
  const std::unique_ptr<Store> store_ = GetParam() ? OpenDiskStore("a/b/") : MakeMemoryStore();
};

TEST_P(StoreTest, ReadsWhatWasWritten) {
  store_->Write("file", "something longer");
  store_->Write("file", "abcdef");
  EXPECT_EQ(store_->Size("file"), 6);
  EXPECT_EQ(store_->ReadRange("file", 2, 3), "cde");
  EXPECT_FAILS(store_->ReadRange("file", 4, 3), kCorrupt, "file");
  char last = 0;
  store_->OpenToRead("file")->Read(5, 1, &last);
  EXPECT_EQ(last, 'f');
  store_->Remove("file");
  store_->Remove("file");
  EXPECT_FAILS(store_->OpenToRead("file")->Read(0, 1, &last), kCorrupt, "file is missing");
  EXPECT_EQ(store_->Size("file"), std::nullopt);
  EXPECT_FAILS(store_->ReadRange("file", 0, 1), kCorrupt, "file is missing");
}

TEST_P(StoreTest, MakesAFileBitByBit) {
  std::string all;
  const std::unique_ptr<NewFile> file = store_->Create("file");
  for (size_t i = 0; i < 100; ++i) {
    const std::string bit(i % 40 == 1 ? 1 << 20 : i * 99, static_cast<char>(i));
    file->Add(bit);
    all += bit;
  }
  file->Close();
  ASSERT_EQ(store_->Size("file"), all.size());
  EXPECT_TRUE(store_->ReadRange("file", 0, all.size()) == all);
}

TEST_P(StoreTest, TheFirstPutWins) {
  EXPECT_TRUE(store_->PutIfAbsent("file", "first"));
  EXPECT_FALSE(store_->PutIfAbsent("file", "later"));
  EXPECT_EQ(store_->ReadRange("file", 0, 5), "first");
  EXPECT_THAT(store_->List(), ::testing::ElementsAre("file"));
}

TEST_P(StoreTest, AppendsFollowWhatIsThere) {
  store_->Write("file", "ab");
  EXPECT_EQ(store_->OpenToAppend("file", 1), nullptr);
  const std::unique_ptr<AppendFile> file = store_->OpenToAppend("file", 2);
  file->Append("cd");
  file->Revert();
  file->Append("e");
  file->Replace(1, "B");
  EXPECT_EQ(store_->Size("file"), 5);
  EXPECT_EQ(store_->ReadRange("file", 0, 5), "aBcde");
}

TEST_P(StoreTest, HasOneWriterAtATime) {
  Hold lock = store_->LockForWriting();
  EXPECT_FAILS(store_->LockForWriting(), kConflict, "writ");
  lock = nullptr;
  EXPECT_NE(store_->LockForWriting(), nullptr);
}

TEST_P(StoreTest, KnowsTheOldestPin) {
  Hold older = store_->Pin(3);
  const Hold newer = store_->Pin(8);
  EXPECT_FALSE(store_->IsPinnedBefore(3));
  EXPECT_TRUE(store_->IsPinnedBefore(4));
  older = nullptr;
  EXPECT_FALSE(store_->IsPinnedBefore(8));
  EXPECT_TRUE(store_->IsPinnedBefore(9));
}

INSTANTIATE_TEST_SUITE_P(OnDisk, StoreTest, ::testing::Bool());

TEST(DiskStore, HidesBytesThatAreNotSyncedUntilTheirWriterIsGone) {
  const testing::ScratchFolder folder;
  const std::unique_ptr<Store> store = OpenDiskStore("db");
  store->Write("log", "ab");
  std::unique_ptr<AppendFile> log = store->OpenToAppend("log", 2);
  std::filesystem::resize_file("db/log", 10);
  EXPECT_EQ(OpenDiskStore("db")->Size("log"), 2);
  log = nullptr;
  EXPECT_EQ(OpenDiskStore("db")->Size("log"), 10);
}

TEST(DiskStore, LeavesNothingButZerosAfterItsAppends) {
  const testing::ScratchFolder folder;
  const std::unique_ptr<Store> store = OpenDiskStore("db");
  store->Write("log", "");
  std::unique_ptr<AppendFile> log = store->OpenToAppend("log", 0);
  std::string all;
  for (size_t i = 1; i < 60; ++i) {
    const std::string bytes(i % 25 == 0 ? 70'000 : 4000, static_cast<char>(i));
    log->Append(bytes);
    all += bytes;
    ASSERT_EQ(store->Size("log"), all.size());
  }
  log = nullptr;
  const uint64_t size = store->Size("log").value_or(0);
  ASSERT_GT(size, all.size());
  all.resize(size);
  EXPECT_TRUE(store->ReadRange("log", 0, size) == all);
}

TEST(DiskStore, AForkedChildNeitherKeepsNorReleasesTheLock) {
  const testing::ScratchFolder folder;
  const std::unique_ptr<Store> store = OpenDiskStore("db");
  Hold lock = store->LockForWriting();
  EXPECT_TRUE(testing::Child([&] { lock = nullptr; }).Succeeds());
  EXPECT_FAILS(store->LockForWriting(), kConflict, "read_only");
  const testing::Child idle([] { pause(); });
  lock = nullptr;
  EXPECT_NE(store->LockForWriting(), nullptr);
}

TEST(DiskStore, RefusesWhatIsNoFolder) {
  const testing::ScratchFolder folder;
  OpenDiskStore(".")->Write("file", "");
  EXPECT_FAILS(OpenDiskStore("file"), kInvalid, "is a file");
  EXPECT_FAILS(OpenDiskStore("absent", {.create = false}), kIo, "absent");
  EXPECT_FAILS(OpenDiskStore(""), kInvalid, "folder");
}

}  // namespace
}  // namespace quern::internal
