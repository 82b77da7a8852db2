// Snapshots and backups as a host meets them: connections, races, and the files on disk.
#include <set>

#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

std::set<std::string> SegmentFilesIn(const std::string& folder) {
  std::set<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() == ".segment") names.insert(file.path().filename());
  }
  return names;
}

// Opens the database, and closes it again.
std::string RowsIn(const std::string& folder, std::string_view sql, bool read_only = true) {
  Database database(folder, {"threads=1", read_only ? "read_only=true" : "sync=off"});
  return database.Connect().Query(sql).ToString();
}

class SnapshotTest : public ::testing::Test {
 protected:
  SnapshotTest() {
    Rows(R"(
      CREATE TABLE hits (ts TIMESTAMP NOT NULL, site INTEGER, bytes INTEGER) PARTITION BY day(ts);
      CREATE ROLLUP daily AS SELECT date_trunc('day', ts) AS day, site, sum(bytes) FROM hits GROUP BY ALL;
      INSERT INTO hits VALUES ('2025-01-01', 1, 1), ('2025-01-01', 2, 10);
      CHECKPOINT)");
  }

  std::string Rows(std::string_view sql, ListOf<Value> parameters = {}) {
    return connection_.Query(sql, parameters).ToString();
  }

  static constexpr const char* kTotal = "SELECT sum(bytes) FROM hits";

  const ScratchFolder folder_;
  Database database_{"db", {"threads=1", "sync=off"}};
  Connection connection_ = database_.Connect();
  Connection other_ = database_.Connect();
};

TEST_F(SnapshotTest, ItCopiesNothingAndKeepsOnlyWhatItNeeds) {
  const std::set<std::string> files = SegmentFilesIn("db");
  const std::string bytes = Rows("SELECT sum(bytes) FROM quern_segments()");
  Rows("CREATE SNAPSHOT a; CREATE SNAPSHOT b");
  EXPECT_EQ(SegmentFilesIn("db"), files);
  EXPECT_EQ(Rows("SELECT DISTINCT bytes FROM quern_snapshots()"), bytes);
  Rows("DROP TABLE hits; CHECKPOINT");
  EXPECT_EQ(Rows("SELECT unique_bytes FROM quern_snapshots()"), "0\n0\n");
  Rows("DROP SNAPSHOT a");
  EXPECT_EQ(Rows("SELECT unique_bytes FROM quern_snapshots()"), bytes);
  EXPECT_EQ(SegmentFilesIn("db"), files);
  Rows("DROP SNAPSHOT b");
  EXPECT_TRUE(SegmentFilesIn("db").empty());
}

TEST_F(SnapshotTest, ManifestsRepeatNeitherSegmentsNorLargeTails) {
  const auto manifest_bytes = [&] {
    Rows("CHECKPOINT");
    for (const auto& file : std::filesystem::directory_iterator("db")) {
      if (file.path().extension() == ".manifest") return file.file_size();
    }
    return uintmax_t{0};
  };
  Rows("INSERT INTO hits SELECT '2025-01-02', 1, 0 FROM range(2000); CREATE SNAPSHOT large");
  const uintmax_t with_one = manifest_bytes();
  EXPECT_LT(with_one, 2000);
  for (int i = 0; i < 20; ++i) Rows("CREATE SNAPSHOT s" + std::to_string(i));
  EXPECT_LT(manifest_bytes(), 2 * with_one + 20 * 40);
  EXPECT_EQ(RowsIn("db", "SELECT count(*) FROM hits AT (SNAPSHOT => 'large')"), "2002\n");
}

TEST_F(SnapshotTest, AConnectionReadsTheWholeDatabaseAsItWas) {
  Rows("BEGIN; COMMIT WITH (source = 'feed', position = 1); CREATE SNAPSHOT old");
  Rows("DROP TABLE hits; CREATE TABLE newer (n INTEGER); DROP SOURCE 'feed'");
  Connection old = database_.Connect({"snapshot=old"});
  for (int run = 0; run < 3; ++run) EXPECT_EQ(old.Query(kTotal).ToString(), "11\n");
  EXPECT_EQ(old.Query("SHOW TABLES").ToString(), "daily\nhits\n");
  EXPECT_EQ(old.Query("BEGIN; FROM quern_sources()").ToString(), "feed\t1\n");
  EXPECT_EQ(
      old.Query("COMMIT; CREATE TEMP TABLE t AS FROM hits; SELECT count(*) FROM t").ToString(),
      "2\n");
  EXPECT_FAILS(old.Query("DELETE FROM hits"), kInvalid, "reads snapshot");
  EXPECT_FAILS(old.Query("DROP SNAPSHOT old"), kInvalid, "reads snapshot");
  EXPECT_FAILS(old.OpenAppender("hits"), kInvalid, "reads snapshot");
  EXPECT_FAILS(old.Query("BACKUP TO 'copy'"), kInvalid, "option snapshot");
  Rows("DROP SNAPSHOT old");
  EXPECT_FAILS(old.Query(kTotal), kInvalid, "no snapshot");
  EXPECT_FAILS(database_.Connect({"snapshot=old"}), kInvalid, "no snapshot");
  EXPECT_FAILS(database_.Connect({"snapshot="}), kInvalid, "name of a snapshot");
}

TEST_F(SnapshotTest, APlanThatAClosedConnectionLeavesKeepsToNoSnapshot) {
  Rows("CREATE SNAPSHOT old; INSERT INTO hits VALUES ('2025-01-02', 1, 100)");
  for (int run = 0; run < 9; ++run) {
    const bool is_old = run / 3 == 1;
    Connection connection = database_.Connect({is_old ? "snapshot=old" : "priority=0"});
    EXPECT_EQ(connection.Query(kTotal).ToString(), is_old ? "11\n" : "111\n");
  }
}

TEST_F(SnapshotTest, APreparedQueryFollowsItsParameterAndTheName) {
  Rows("CREATE SNAPSHOT a; INSERT INTO hits VALUES ('2025-01-02', 1, 100); CREATE SNAPSHOT b");
  Statement late = connection_.Prepare(
      "SELECT sum(bytes) - (SELECT sum(bytes) FROM hits AT (SNAPSHOT => ?)) FROM hits");
  for (int run = 0; run < 3; ++run) EXPECT_EQ(late.Query({"a"}).ToString(), "100\n");
  for (int run = 0; run < 3; ++run) EXPECT_EQ(late.Query({"b"}).ToString(), "0\n");
  Rows("DELETE FROM hits WHERE site = 2");
  EXPECT_EQ(late.Query({"b"}).ToString(), "-10\n");
  Rows("CREATE OR REPLACE SNAPSHOT b");
  EXPECT_EQ(late.Query({"b"}).ToString(), "0\n");
}

TEST_F(SnapshotTest, AReaderKeepsTheFilesOfASnapshotThatIsDropped) {
  Rows("CREATE SNAPSHOT old; DROP TABLE hits");
  Database reader("db", {"threads=1", "read_only=true"});
  Connection old = reader.Connect({"snapshot=old"});
  old.Query("BEGIN");
  Rows("DROP SNAPSHOT old; CHECKPOINT");
  EXPECT_EQ(old.Query(kTotal).ToString(), "11\n");
}

TEST_F(SnapshotTest, RestoreCountsRowsOfEveryRoute) {
  Rows("ALTER TABLE hits SET (keep_events = false); CREATE SNAPSHOT old");
  Appender appender = connection_.OpenAppender("hits");
  const auto append_one = [&] {
    appender.AppendRow({kNewYear + 1h, 1, 100});
    appender.Commit();
  };
  append_one();
  Rows("INSERT INTO hits SELECT '2025-01-02', 1, 0 FROM range(300000)");
  Rows(
      "BEGIN; INSERT INTO hits VALUES ('2025-01-03', 1, 0); DELETE FROM hits WHERE site = 2; "
      "COMMIT");
  Rows("BACKUP TO 'copy'");
  EXPECT_EQ(RowsIn("copy", "RESTORE TABLE hits FROM SNAPSHOT old", false), "300002\tNULL\tNULL\n");
  EXPECT_EQ(Rows("RESTORE TABLE hits FROM SNAPSHOT old"), "300002\tNULL\tNULL\n");
  append_one();
  EXPECT_EQ(Rows(kTotal), "111\n");
}

TEST_F(SnapshotTest, NothingIsDiscardedOrRevivedBehindATransactionsBack) {
  constexpr const char* kRestore = "RESTORE TABLE hits FROM SNAPSHOT old";
  constexpr const char* kInsert = "INSERT INTO hits VALUES ('2025-01-02', 1, 100)";
  const std::vector<std::pair<std::string, std::string>> races = {
      {kRestore, kInsert},
      {kInsert, kRestore},
      {kRestore, kRestore},
      {kRestore, "DROP SNAPSHOT old"},
      {"DROP SNAPSHOT old", "CREATE OR REPLACE SNAPSHOT old"},
      {"ALTER SOURCE 'feed' SET (position = 7)",
       "BEGIN; COMMIT WITH (source = 'feed', position = 1)"},
  };
  for (const auto& [slow, quick] : races) {
    SCOPED_TRACE(slow + " and " + quick);
    Rows("CREATE OR REPLACE SNAPSHOT old; BEGIN; " + slow);
    other_.Query(quick);
    EXPECT_FAILS(Rows("COMMIT"), kConflict, "nothing was changed");
  }
  Rows(std::string(kInsert) + "; BEGIN; " + kRestore);
  other_.Query("COMPACT hits");
  EXPECT_EQ(Rows(std::string("COMMIT; ") + kTotal), "111\n");
}

TEST_F(SnapshotTest, TodaysPoliciesHoldForSnapshotsAndRestoredTables) {
  Rows("CREATE POLICY p ON hits USING (true); CREATE SNAPSHOT old; DROP POLICY p ON hits");
  Connection tenant = database_.Connect({"tenant=2"});
  const auto expect_totals = [&](const std::string& total) {
    for (const char* at : {"", " AT (SNAPSHOT => 'old')"}) {
      if (total.empty()) {
        EXPECT_FAILS(tenant.Query(kTotal + std::string(at)), kInvalid, "no table");
      } else {
        EXPECT_EQ(tenant.Query(kTotal + std::string(at)).ToString(), total);
      }
    }
  };
  expect_totals("");
  Rows("CREATE POLICY p ON hits USING (site = current_tenant())");
  expect_totals("10\n");
  Rows("RESTORE TABLE hits FROM SNAPSHOT old");
  expect_totals("10\n");
  Rows("DROP TABLE hits; RESTORE TABLE hits FROM SNAPSHOT old");
  expect_totals("");
  // In another table of the same name, the same id is another column.
  const std::string replace = "CREATE OR REPLACE TABLE hits (a INTEGER, b INTEGER, site INTEGER);";
  Rows(replace + "CREATE POLICY p ON hits USING (site = current_tenant())");
  Rows("RESTORE TABLE hits FROM SNAPSHOT old");
  expect_totals("10\n");
  Rows(replace + "CREATE POLICY p ON hits USING (b = current_tenant())");
  Rows("RESTORE TABLE hits FROM SNAPSHOT old");
  expect_totals("");
}

TEST_F(SnapshotTest, AnOpenRestoreCannotUndoAPurge) {
  Rows("DELETE FROM hits WHERE site = 2; CREATE SNAPSHOT old");
  Rows("BEGIN; RESTORE TABLE hits FROM SNAPSHOT old");
  // It rewrites the files, and then waits in vain for the transaction to let go of the old ones.
  EXPECT_FAILS(other_.Query("SET timeout = '1s'; PURGE"), kCancelled, "");
  EXPECT_FAILS(Rows("COMMIT"), kConflict, "was purged");
  EXPECT_EQ(Rows(std::string("RESTORE TABLE hits FROM SNAPSHOT old; ") + kTotal), "1\n");
}

using BackupTest = SnapshotTest;

TEST_F(BackupTest, AnIncrementalOneCopiesOnlyNewFilesAndKeepsEarlierStates) {
  Rows("CREATE SNAPSHOT first; BACKUP TO 'copy' (INCREMENTAL)");
  const std::filesystem::path old_file = "copy/" + *SegmentFilesIn("copy").begin();
  const auto long_ago = std::filesystem::last_write_time(old_file) - 24h;
  std::filesystem::last_write_time(old_file, long_ago);
  Rows("INSERT INTO hits VALUES ('2025-01-02', 1, 100); CHECKPOINT");
  Rows("INSERT INTO hits VALUES ('2025-01-03', 1, 1000); BACKUP TO 'copy' (INCREMENTAL)");
  EXPECT_EQ(std::filesystem::last_write_time(old_file), long_ago);
  EXPECT_EQ(SegmentFilesIn("copy"), SegmentFilesIn("db"));

  // Looking at the copy, checking it and managing its snapshots is not writing to it.
  EXPECT_EQ(
      RowsIn("copy", "COMPACT; CHECK DATABASE; CREATE SNAPSHOT mine; FROM hits SELECT sum(bytes)",
             /*read_only=*/false),
      "1111\n");
  Rows("DROP SNAPSHOT first; DELETE FROM hits WHERE site = 2; CREATE SNAPSHOT mine");
  Rows("ALTER TABLE hits ADD COLUMN more INTEGER; BACKUP TO 'copy' (INCREMENTAL)");
  EXPECT_EQ(RowsIn("copy", "SELECT name FROM quern_snapshots() ORDER BY name"),
            "backup_1\nbackup_2\nmine\nmine_2\n");
  EXPECT_EQ(RowsIn("copy", R"(CHECK DATABASE; SELECT sum(bytes), count(more),
    (SELECT sum(bytes) FROM hits AT (SNAPSHOT => 'backup_1')),
    (SELECT sum(bytes) FROM hits AT (SNAPSHOT => 'backup_2')),
    (SELECT sum(bytes) FROM hits AT (SNAPSHOT => 'mine')) FROM hits)"),
            "1101\t0\t11\t1111\t1101\n");

  RowsIn("copy", "DROP SNAPSHOT backup_1; DROP SNAPSHOT backup_2; DROP SNAPSHOT mine_2", false);
  Rows("DROP TABLE hits; DROP SNAPSHOT mine; BACKUP TO 'copy' (INCREMENTAL)");
  EXPECT_EQ(RowsIn("copy", "SELECT name FROM quern_snapshots()"), "backup_3\n");
  RowsIn("copy", "DROP SNAPSHOT backup_3", false);
  EXPECT_TRUE(SegmentFilesIn("copy").empty());
}

TEST_F(BackupTest, ASnapshotInItHasTheNamesOfItsOwnTime) {
  Rows("BACKUP TO 'copy' (INCREMENTAL); BACKUP TO 'copy' (INCREMENTAL)");
  Rows("ALTER ROLLUP daily RENAME TO by_day; CREATE SNAPSHOT renamed");
  Rows("BACKUP TO 'copy' (INCREMENTAL)");
  EXPECT_EQ(RowsIn("copy", R"(SELECT count(*),
    (SELECT count(*) FROM by_day AT (SNAPSHOT => 'renamed')),
    (SELECT count(*) FROM daily AT (SNAPSHOT => 'backup_2')) FROM by_day)"),
            "2\t2\t2\n");
}

TEST_F(BackupTest, ADeletedRowDoesNotMakeItsFileNew) {
  Rows("BACKUP TO 'copy'; DELETE FROM hits WHERE site = 2; BACKUP TO 'copy' (INCREMENTAL)");
  EXPECT_EQ(SegmentFilesIn("copy"), SegmentFilesIn("db"));
  EXPECT_EQ(RowsIn("copy", kTotal), "1\n");
}

TEST_F(BackupTest, AReadOnlyProcessCanMakeThemAndAFileThatTheCopyHasLostComesBack) {
  RowsIn("db", "BACKUP TO 'copy'");
  std::filesystem::remove("copy/" + *SegmentFilesIn("copy").begin());
  Rows("INSERT INTO hits VALUES ('2025-01-02', 1, 100)");
  RowsIn("db", "BACKUP TO 'copy' (INCREMENTAL)");
  EXPECT_EQ(RowsIn("copy", "CHECK DATABASE; SELECT sum(bytes) FROM hits"), "111\n");
}

TEST_F(BackupTest, ItAddsOnlyToAnUnwrittenBackupOfTheSameDatabase) {
  const auto extend = [&](const char* path) { Rows("BACKUP TO ? (INCREMENTAL)", {path}); };
  RowsIn("other", "CREATE TABLE t (n INTEGER); BACKUP TO 'of_other'", false);
  EXPECT_FAILS(extend("other"), kInvalid, "another database");
  EXPECT_FAILS(extend("of_other"), kInvalid, "another database");
  EXPECT_FAILS(extend("db"), kInvalid, "not a backup");
  EXPECT_FAILS(extend("."), kInvalid, "not a database");
  EXPECT_FAILS(Rows("BACKUP TO 'of_other' (INCREMENTAL false)"), kInvalid, "not empty");

  for (const char* write : {"DELETE FROM hits", "CREATE VIEW v AS SELECT 1", "DROP TABLE hits",
                            "ALTER SOURCE 'feed' SET (position = 1)", ""}) {
    SCOPED_TRACE(write);
    std::filesystem::remove_all("copy");
    extend("copy");
    Database copy("copy", {"threads=1", "sync=off"});
    EXPECT_FAILS(extend("copy"), kConflict, "copy");
    Connection connection = copy.Connect();
    if (*write != '\0') {
      connection.Query(write);
    } else {
      Appender appender = connection.OpenAppender("hits");
      appender.AppendRow({kNewYear + 1h, 1, 100});
      appender.Commit();
    }
    copy.Close();
    EXPECT_FAILS(extend("copy"), kInvalid, "written to");
  }

  std::filesystem::copy("db", "older");
  Rows("INSERT INTO hits VALUES ('2025-01-02', 1, 100); BACKUP TO 'newer'");
  EXPECT_FAILS(RowsIn("older", "BACKUP TO 'newer' (INCREMENTAL)"), kInvalid, "later state");
}

}  // namespace
}  // namespace quern::testing
