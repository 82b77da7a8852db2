// Snapshots and backups on an object store, where a sweep removes files and a fence refuses old
// ones.
#include <gtest/gtest.h>

#include "store/memory_store.h"
#include "store/object_store.h"
#include "support/fake_s3.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

class BucketSnapshotTest : public ::testing::Test {
 protected:
  std::string InBucket(std::string_view sql, const std::string& snapshot = "") {
    Engine engine(FakeS3::kDatabase, options_);
    return SqlClient(engine, snapshot).Do(sql);
  }

  // Lets several grace periods pass, each with a commit and a sweep. Returns how many segment files
  // are left.
  size_t FilesAfterSweeps() {
    for (int period = 0; period < 4; ++period) {
      static_cast<FakeS3&>(*options_.object_store.s3.http).Advance(absl::Hours(48));
      InBucket("CREATE OR REPLACE SNAPSHOT tick; DROP SNAPSHOT tick; CHECKPOINT");
    }
    return std::ranges::count_if(
        ObjectStore(FakeS3::kDatabase, options_.object_store).List(),
        [](const std::string& name) { return name.ends_with(".segment"); });
  }

  static constexpr const char* kCreate =
      "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (10); CHECKPOINT;";
  static constexpr const char* kSum = "SELECT sum(n) FROM t";

  const EngineOptions options_ = {.sizes = kTinySizes, .object_store = FakeS3::Options()};
};

TEST_F(BucketSnapshotTest, TheSweepKeepsWhatASnapshotNeeds) {
  InBucket(Concat(kCreate, "INSERT INTO t VALUES (100); CREATE SNAPSHOT old; DROP TABLE t"));
  EXPECT_EQ(FilesAfterSweeps(), 2);
  EXPECT_EQ(InBucket(kSum, "old"), "111");

  // Its files are far behind the fence by now.
  InBucket("RESTORE TABLE t FROM SNAPSHOT old; DROP SNAPSHOT old");
  EXPECT_EQ(FilesAfterSweeps(), 2);
  EXPECT_EQ(InBucket(kSum), "111");

  InBucket("CREATE SNAPSHOT old; DROP TABLE t; DROP SNAPSHOT old");
  EXPECT_EQ(FilesAfterSweeps(), 0);
}

TEST_F(BucketSnapshotTest, AnIncrementalBackupBringsFilesThatAreOlderThanTheFence) {
  Engine engine(MakeMemoryStore(), options_);
  const auto change_and_back_up = [&](std::string_view sql) {
    SqlClient(engine).Do(sql);
    engine.Backup(FakeS3::kDatabase, engine.context(), /*is_incremental=*/true);
  };
  change_and_back_up(kCreate);
  EXPECT_EQ(FilesAfterSweeps(), 1);
  change_and_back_up("INSERT INTO t VALUES (100); CHECKPOINT");
  EXPECT_EQ(FilesAfterSweeps(), 2);
  change_and_back_up("DELETE FROM t WHERE n = 100");
  EXPECT_EQ(FilesAfterSweeps(), 2);
  EXPECT_EQ(InBucket(kSum, "backup_2"), "111");

  InBucket("DROP SNAPSHOT backup_2");
  EXPECT_EQ(FilesAfterSweeps(), 1);
  EXPECT_EQ(InBucket(kSum), "11");
}

}  // namespace
}  // namespace quern::internal
