// Folders that change under an open database, and paths that are not local names.
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

namespace fs = std::filesystem;

// Every file and folder below the working directory, with each file's bytes.
std::map<std::string, std::string> EverythingOnDisk() {
  std::map<std::string, std::string> found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(".")) {
    std::ostringstream bytes;
    if (entry.is_regular_file()) bytes << std::ifstream(entry.path()).rdbuf();
    found[entry.path()] = bytes.str();
  }
  return found;
}

void EmptyTheFolder() {
  for (const fs::directory_entry& entry : fs::directory_iterator("up/db")) fs::remove(entry);
}

void CopyTheBackupIn() {
  fs::copy("backup", "up/db", fs::copy_options::recursive | fs::copy_options::overwrite_existing);
}

struct Mishap {
  const char* name;
  void (*happen)();
  bool restores_backup = true;
  bool is_tried_with_each_write = false;
};

constexpr Mishap kMishaps[] = {
    {"removed", [] { fs::remove_all("up/db"); }, false},
    {"renamed", [] { fs::rename("up/db", "old"); }, false},
    {"parent renamed", [] { fs::rename("up", "old"); }, false},
    {"emptied", EmptyTheFolder, false},
    {"removed and replaced",
     [] {
       fs::remove_all("up/db");
       fs::rename("backup", "up/db");
     }},
    {"renamed and replaced",
     [] {
       fs::rename("up/db", "old");
       CopyTheBackupIn();
     }},
    {"replaced by a link",
     [] {
       fs::rename("up/db", "old");
       fs::create_symlink("../backup", "up/db");
     }},
    {"emptied and refilled",
     [] {
       EmptyTheFolder();
       CopyTheBackupIn();
     },
     true, true},
    {"copied over", CopyTheBackupIn, true, true},
};

class FolderTest : public ::testing::TestWithParam<std::string> {};

TEST_P(FolderTest, AWriterThatLostItsFolderAcknowledgesAndTouchesNothing) {
  // The first failure is remembered, so it matters which of these goes first.
  const std::function<void(Database&, Appender&)> writes[] = {
      [](Database&, Appender& appender) {
        appender.AppendRow({4});
        appender.Commit();
      },
      [](Database& database, Appender&) { database.Connect().Query("DROP TABLE t"); },
      [](Database& database, Appender&) { database.Connect().Query("COMPACT t"); },
      [](Database& database, Appender&) { database.Close(); }};
  for (const Mishap& mishap : kMishaps) {
    for (size_t first = 0; first < (mishap.is_tried_with_each_write ? std::size(writes) : 1);
         ++first) {
      SCOPED_TRACE(std::string(mishap.name) + ", from write " + std::to_string(first));
      const ScratchFolder folder;
      Database database("up/db", {GetParam(), "threads=2"});
      Connection connection = database.Connect();
      connection.Query("CREATE TABLE t AS SELECT 1 AS n; BACKUP TO 'backup'");
      Appender appender = connection.OpenAppender("t");
      appender.AppendRow({2});
      appender.Commit();

      mishap.happen();
      const auto before = EverythingOnDisk();
      for (const auto& write : std::span(writes).subspan(first)) {
        EXPECT_FAILS(write(database, appender), kIo, "removed, moved or replaced");
      }
      EXPECT_TRUE(EverythingOnDisk() == before);
      if (!mishap.restores_backup) continue;
      EXPECT_EQ(Database("up/db").Connect().Query("CHECK DATABASE; FROM t").ToString(), "1\n");
    }
  }
}

TEST_P(FolderTest, FilesThatTheOldWriterNoLongerNeedsStayInTheNewFolder) {
  const ScratchFolder folder;
  Database database("up/db", {GetParam(), "threads=2"});
  Connection connection = database.Connect();
  connection.Query("CREATE TABLE t AS SELECT 1 AS n; CHECKPOINT; BACKUP TO 'backup'");
  Connection reader = database.Connect();
  reader.Query("BEGIN; FROM t");
  connection.Query("DROP TABLE t");
  EmptyTheFolder();
  CopyTheBackupIn();
  const auto before = EverythingOnDisk();
  reader.Query("COMMIT");
  std::this_thread::sleep_for(1100ms);  // For a round of background work.
  EXPECT_FAILS(database.Close(), kIo, "removed, moved or replaced");
  EXPECT_TRUE(EverythingOnDisk() == before);
}

INSTANTIATE_TEST_SUITE_P(Sync, FolderTest, ::testing::Values("sync=full", "sync=off"));

TEST(MovedFolder, KeepsWhatWasAcknowledgedAndCanStillBeBackedUp) {
  const ScratchFolder folder;
  Database database("db");
  Connection connection = database.Connect();
  connection.Query("CREATE TABLE t AS SELECT 1 AS n; CHECKPOINT; INSERT INTO t VALUES (2)");
  Database reader("db", {"read_only=true"});
  fs::rename("db", "moved");
  EXPECT_FAILS(connection.Query("INSERT INTO t VALUES (4)"), kIo, "open it again");
  EXPECT_FAILS(reader.Connect().Query("FROM t"), kIo, "open it again");
  connection.Query("BACKUP TO 'rescued'");
  database = Database();
  for (const char* path : {"moved", "rescued"}) {
    EXPECT_EQ(Database(path).Connect().Query("SELECT sum(n) FROM t").ToString(), "3\n");
  }
}

// None of these starts with s3://, so none leads to a connection.
constexpr const char* kNoLocalNames[] = {"gs://bucket/db",
                                         "s3a://bucket/db",
                                         "S3://bucket/db",
                                         "s3:/bucket/db",
                                         "s3:bucket",
                                         " s3://bucket/db",
                                         "az://bucket/db",
                                         "x-new+1://db",
                                         "file:///db",
                                         "file:db",
                                         "file::memory:",
                                         "jdbc:quern://db",
                                         "here/gs://bucket",
                                         "C:\\db",
                                         "~",
                                         "~/db",
                                         "~me/db",
                                         "$HOME/db",
                                         ":memory",
                                         ":MEMORY:",
                                         ":memory:name",
                                         ":memory: ",
                                         "memory:",
                                         "memory:db"};

TEST(Paths, ThatAreMeantAsSomethingElseAreRefusedEverywhere) {
  const ScratchFolder folder;
  Database database;
  Connection connection = database.Connect();
  connection.Query("CREATE TABLE t (n INTEGER)");
  for (const std::string path : kNoLocalNames) {
    SCOPED_TRACE(path);
    EXPECT_FAILS(Database{path}, kInvalid, "a path cannot start with");
    EXPECT_FAILS(Database(":memory:", {"cache_folder=" + path}), kInvalid, "cannot start with");
    for (const char* sql : {"BACKUP TO ?", "COPY t TO ? (FORMAT csv)", "COPY t FROM ? (FORMAT csv)",
                            "FROM read_csv(?)", "FROM read_json(?)", "FROM read_parquet(?)"}) {
      EXPECT_FAILS(connection.Query(sql, {path}), kInvalid, "cannot start with") << sql;
    }
    EXPECT_FAILS(connection.Query("FROM '" + path + "'"), kInvalid, "cannot start with");
  }
  for (const char* sql : {"BACKUP TO ?", "COPY t TO ? (FORMAT csv)", "FROM read_csv(?)"}) {
    EXPECT_FAILS(connection.Query(sql, {":memory:"}), kInvalid, "not :memory:");
  }
  EXPECT_FAILS(Database(":memory:", {"cache_folder=s3://bucket/cache"}), kUnsupported, "local");
  EXPECT_THAT(EverythingOnDisk(), ::testing::IsEmpty());
}

TEST(Paths, AreRefusedWithoutShowingAPassword) {
  EXPECT_THAT([] { Database("postgres://me:secret@host/db"); },
              ::testing::ThrowsMessage<Error>(::testing::Not(::testing::HasSubstr("secret"))));
}

TEST(Paths, ThatAreLocalMayHoldAnyCharacter) {
  const ScratchFolder folder;
  for (const char* path :
       {"./~/db", "./:memory", "./gs:/bucket", "copy-10:30/db", "a/b:/c", "db~"}) {
    Database(path).Close();
    EXPECT_TRUE(fs::is_directory(path)) << path;
  }
}

}  // namespace
}  // namespace quern::testing
