// Opening a folder that an earlier format version wrote.
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "log/generation.h"
#include "segment/footer.h"
#include "store/disk_store.h"
#include "store/memory_store.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

using ::testing::IsSupersetOf;
using ::testing::SizeIs;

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

// A stored database guards only the bytes that it has.
TEST(StoredDatabase, OfVersion2HasEveryWayToStoreAColumn) {
  const std::shared_ptr<Store> store = OpenDiskStore(QUERN_SOURCE_DIR "/tests/stored/2/folder", {});
  Engine reader(store, {.read_only = true});
  const SnapshotPtr snapshot = reader.Latest();
  std::set<Coding::Kind> kinds;
  std::set<Coding::Kind> kinds_with_skip_index;
  std::set<Encoding> encodings;
  std::set<Compression> compressions;
  std::set<std::string> paths;
  for (const Segment* segment : snapshot->AllSegments()) {
    const SegmentInfo& info = segment->info();
    if (info.key_range != 0) continue;
    const std::string footer =
        store->ReadRange(info.file, info.file_bytes - info.footer_bytes, info.footer_bytes);
    ByteReader in(footer, info.file);
    ASSERT_EQ(ReadSegmentHeader(in, info.file), 2);
    for (const ColumnDescription& description : ListColumns(in)) {
      const ColumnFooter column = ReadColumnFooter(description, info, info.file);
      kinds.insert(column.coding.kind);
      if (column.skip_index.buckets > 0) kinds_with_skip_index.insert(column.coding.kind);
      encodings.insert(column.blocks[0].encoding);
      if (column.coding.has_dictionary()) compressions.insert(column.dictionary.compression);
      paths.insert(column.origin.path);
    }
  }
  EXPECT_THAT(kinds, SizeIs(5));
  EXPECT_THAT(kinds_with_skip_index,
              IsSupersetOf({Coding::Kind::kInteger, Coding::Kind::kUnsortedDictionary}));
  EXPECT_THAT(encodings, SizeIs(5));
  EXPECT_THAT(compressions, SizeIs(3));
  EXPECT_THAT(paths, IsSupersetOf({"$.reads", "length"}));
}

}  // namespace
}  // namespace quern::internal
