// Opening a folder that an earlier format version wrote.
#include <gmock/gmock.h>

#include <map>

#include "log/generation.h"
#include "segment/footer.h"
#include "store/disk_store.h"
#include "store/memory_store.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

class UpgradeTest : public ::testing::Test {
 protected:
  using Files = std::map<std::string, std::string>;

  static Files FilesOf(Store& store) {
    Files files;
    for (const std::string& name : store.List()) {
      files[name] = store.ReadRange(name, 0, store.Size(name).value_or(0));
    }
    return files;
  }

  UpgradeTest() {
    for (const auto& [name, bytes] : released_) store_->PutIfAbsent(name, bytes);
  }

  Files released_ = FilesOf(*OpenDiskStore(QUERN_SOURCE_DIR "/tests/stored/1/folder", {}));
  std::shared_ptr<Store> store_ = MakeMemoryStore();
};

TEST_F(UpgradeTest, AReaderChangesNothing) {
  {
    Engine reader(store_, {.read_only = true});
    EXPECT_EQ(SqlClient(reader).Do("SELECT id FROM kinds"), "1|11|2");
  }
  EXPECT_TRUE(FilesOf(*store_) == released_);
}

TEST_F(UpgradeTest, TheFirstCommitStartsAGenerationOfTheNewVersion) {
  Engine reader(store_, {.read_only = true});
  Engine writer(store_, {});
  SqlClient(writer).Do("INSERT INTO kinds (id) VALUES (3)");
  Files files = FilesOf(*store_);
  EXPECT_TRUE(files[LogName(2)] == released_[LogName(2)]);
  EXPECT_EQ(CheckFileHeader(files[ManifestName(3)], "the manifest"), kFormatVersion);
  EXPECT_EQ(CheckFileHeader(files[LogName(3)], "the log"), kFormatVersion);
  EXPECT_EQ(SqlClient(reader).Do("SELECT id FROM kinds"), "1|11|2|3");
}

TEST_F(UpgradeTest, CompactingRewritesEverySegmentAndChangesNoAnswer) {
  Engine writer(store_, {});
  const auto answers = [&] {
    return SqlClient(writer).Do("SELECT count(*), bit_xor(hash(n, word, far, bits)) FROM blocks");
  };
  const auto segments_of_version = [&](uint32_t version) {
    return std::ranges::count_if(FilesOf(*store_), [&](const auto& file) {
      return file.second.starts_with(SegmentHeader(version));
    });
  };
  const std::string before = answers();
  ASSERT_GT(segments_of_version(1), 0);
  SqlClient(writer).Do("COMPACT");
  SqlClient(writer).Do("CHECKPOINT");
  EXPECT_EQ(segments_of_version(1), 0);
  EXPECT_GT(segments_of_version(kSegmentVersion), 0);
  EXPECT_EQ(answers(), before);
}

}  // namespace
}  // namespace quern::internal
