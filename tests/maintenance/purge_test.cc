// That an erased value is in no file: neither in its bytes, nor in any page once that is decoded.
#include <gtest/gtest.h>

#include <filesystem>
#include <future>

#include "base/calendar.h"
#include "exec/scan.h"
#include "segment/segment_column.h"
#include "store/disk_store.h"
#include "support/expect_error.h"
#include "support/fake_s3.h"
#include "support/scratch_folder.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kErased = "erased-person";

bool HasErased(const Vector& values) {
  for (size_t row = 0; row < values.size(); ++row) {
    if (values.Get(row).ToString().find(kErased) != std::string::npos) return true;
  }
  return false;
}

// Reads every row, deleted or not, and every entry of a dictionary, used or not.
bool HasErased(const std::shared_ptr<const Segment>& segment) {
  std::vector<const SegmentColumn*> columns;
  std::ranges::copy(segment->PathColumns(), std::back_inserter(columns));
  ScanSpec scan = {.segments = std::make_shared<std::vector<LiveSegment>>(1, LiveSegment{segment})};
  for (const ColumnId id : segment->ColumnIds()) {
    const Type type = columns.emplace_back(segment->FindColumn(id))->type();
    scan.columns.push_back({id, type, Datum::Null(type)});
    scan.outputs.push_back(MakeColumn(id, type));
  }
  const Context context;
  for (const Batch& batch : Collect(*MakeScan(std::move(scan)), context)) {
    for (const Vector& values : batch.columns) {
      if (HasErased(values)) return true;
    }
  }
  return std::ranges::any_of(columns, [&](const SegmentColumn* column) {
    return column->dictionary() != nullptr && HasErased(*column->ReadAllValues(context));
  });
}

// A segment that the database does not name cannot be decoded, and so counts as having the value.
bool FolderHasErased(const std::string& folder) {
  Engine reader(folder, {.read_only = true});
  const SnapshotPtr snapshot = reader.Latest();
  std::map<std::string, SegmentInfo> named;
  for (const Segment* each : snapshot->AllSegments()) named[each->info().file] = each->info();
  Store& store = reader.files().store();
  return std::ranges::any_of(store.List(), [&](const std::string& name) {
    if (store.ReadRange(name, 0, *store.Size(name)).find(kErased) != std::string::npos) return true;
    if (!name.ends_with(kSegmentSuffix)) return false;
    if (!named.contains(name)) return true;
    // The key index has no pages to decode: it stores its keys as they are.
    return named[name].key_range == 0 && HasErased(reader.files().Open(named[name]));
  });
}

class PurgeTest : public ::testing::Test {
 protected:
  void Open(const std::string& path = "db", EngineOptions options = {}) {
    options.sync = false;
    options.clock = [this] {
      return ToDays({2025, 2, 1}) * kMicrosPerDay + hour_ * kMicrosPerHour;
    };
    client_.emplace(engine_.emplace(path, std::move(options)));
  }

  // The person has one event, on January 1, among others whose names sort before and after theirs.
  void Fill(std::string_view key = "") {
    Do(Concat(
        "CREATE TABLE views (ts TIMESTAMP NOT NULL, person VARCHAR, id VARCHAR, page JSON, "
        "seconds INTEGER",
        key, R"() PARTITION BY day(ts);
      CREATE ROLLUP by_person AS
        SELECT ts::DATE AS day, person, sum(seconds) FROM views GROUP BY ALL;
      INSERT INTO views
        SELECT TIMESTAMP '2025-01-01' + i % 10 * INTERVAL 1 DAY, name, name || i,
               '{"by": "' || name || '"}', 1
        FROM (SELECT i, CASE WHEN i = 30 THEN ')",
        kErased, R"(' WHEN i % 2 = 0 THEN 'a' || i ELSE 'z' || i END AS name FROM range(200));
      CHECKPOINT)"));
  }

  std::string Do(std::string_view sql) { return client_->Do(sql); }
  void DeletePerson() { Do(Concat("DELETE FROM views WHERE person = '", kErased, "'")); }
  void Purge() { engine_->Purge("", engine_->context()); }

  const testing::ScratchFolder folder_;
  std::atomic<int> hour_ = 0;
  std::optional<Engine> engine_;
  std::optional<SqlClient> client_;
};

struct Erasure {
  const char* name;
  const char* sql;
  const char* events_left;
  const char* key = "";
};

class ErasureTest : public PurgeTest, public ::testing::WithParamInterface<Erasure> {};

TEST_P(ErasureTest, NoFileHasTheValueAfterAPurgeNorDoesANewBackup) {
  Open();
  Fill(GetParam().key);
  ASSERT_TRUE(FolderHasErased("db"));
  Do(GetParam().sql);
  engine_->Backup("copy", engine_->context());
  EXPECT_FALSE(FolderHasErased("copy"));
  EXPECT_TRUE(FolderHasErased("db"));
  Purge();
  EXPECT_FALSE(FolderHasErased("db"));
  for (const char* folder : {"copy", "db"}) {
    Open(folder);
    EXPECT_EQ(Do("SELECT sum(seconds) FROM views"), GetParam().events_left);
    engine_->Check(engine_->context());
  }
}

INSTANTIATE_TEST_SUITE_P(
    Ways, ErasureTest,
    ::testing::Values(
        Erasure{"Deleted", "DELETE FROM views WHERE person LIKE 'erased%'", "199"},
        Erasure{"DeletedWithItsKey", "DELETE FROM views WHERE person LIKE 'erased%'", "199",
                ", PRIMARY KEY (id)"},
        Erasure{"DeletedFromTheTail",
                R"(INSERT INTO views VALUES ('2025-01-02', 'erased-person', 'x', NULL, 1);
                   DELETE FROM views WHERE person LIKE 'erased%')",
                "199"},
        Erasure{"Updated",
                "UPDATE views SET person = NULL, id = '', page = NULL WHERE person LIKE 'erased%'",
                "200"},
        Erasure{
            "UpdatedWithoutItsEvent",
            R"(INSERT INTO views VALUES ('2025-01-01', 'erased-person', 'erased-person', NULL, 1);
                   ALTER TABLE views DROP EVENTS BEFORE '2025-01-02';
                   UPDATE views SET person = NULL WHERE person LIKE 'erased%')",
            "201"},
        Erasure{"Expired",
                R"(ALTER TABLE views SET (retention = '30 days');
                   ALTER ROLLUP by_person SET (retention = '30 days') FORCE)",
                "180"},
        Erasure{"DroppedColumns",
                R"(DROP ROLLUP by_person; ALTER TABLE views DROP COLUMN person;
                   ALTER TABLE views DROP COLUMN id; ALTER TABLE views DROP COLUMN page)",
                "200"}),
    [](const auto& each) { return each.param.name; });

TEST_F(PurgeTest, RemovesReplacedRowsAndForgottenKeys) {
  Open();
  Do(R"(
    CREATE TABLE orders (ts TIMESTAMP NOT NULL, id VARCHAR PRIMARY KEY, buyer VARCHAR)
      PARTITION BY day(ts) WITH (on_conflict = 'replace');
    INSERT INTO orders
      SELECT TIMESTAMP '2025-01-01' + i % 30 * INTERVAL 1 DAY, if(i = 0, 'erased-person', i::VARCHAR),
             if(i = 9, 'erased-person', 'other') FROM range(300);
    CHECKPOINT;
    INSERT INTO orders VALUES ('2025-01-10', '9', NULL);
    ALTER TABLE orders SET (retention = '30 days', key_retention = '31 days'))");
  Purge();
  EXPECT_TRUE(FolderHasErased("db"));
  hour_ = 24;
  Purge();
  EXPECT_FALSE(FolderHasErased("db"));
}

TEST_F(PurgeTest, MaintenancePurgesWithinADayHoweverShortEachRunIs) {
  Open();
  Fill();
  DeletePerson();
  for (const int hour : {8, 16, 23}) {
    EXPECT_TRUE(FolderHasErased("db"));
    Open();
    hour_ = hour;
    engine_->Close();
  }
  EXPECT_FALSE(FolderHasErased("db"));
}

TEST_F(PurgeTest, TheBackgroundPurgesAnIdleDatabase) {
  Open("db", {.threads = 2});
  Fill();
  DeletePerson();
  hour_ = 23;
  const int64_t now = engine_->Now();
  for (int i = 0; i < 600 && engine_->Latest()->purged_at != now; ++i) {
    std::this_thread::sleep_for(50ms);
  }
  EXPECT_FALSE(FolderHasErased("db"));
}

TEST_F(PurgeTest, ASnapshotIsInTheWayOnlyIfItCanReadTheValue) {
  const auto take_snapshot = [&](const std::string& name) {
    const auto transaction = engine_->Begin(Transaction::Scope::kStatement);
    transaction->CreateSnapshot(name);
    transaction->Commit({}, engine_->context());
  };
  Open();
  Fill();
  DeletePerson();
  take_snapshot("after");
  Do(R"(INSERT INTO views VALUES ('2025-01-01', 'erased-person', 'x', NULL, 1), ('2025-01-01', '', '', NULL, 1);
        COMPACT views)");
  DeletePerson();
  Purge();
  EXPECT_FALSE(FolderHasErased("db"));
  Do("UPDATE views SET id = NULL WHERE person = 'z1'");
  EXPECT_FAILS(Purge(), kConflict, "snapshot \"after\"");
}

TEST_F(PurgeTest, AnIncrementalBackupAddsNoDeadValue) {
  Open();
  engine_->Backup("copy", engine_->context());
  Fill();
  DeletePerson();
  engine_->Backup("copy", engine_->context(), /*is_incremental=*/true);
  EXPECT_FALSE(FolderHasErased("copy"));
  Open("copy");
  EXPECT_EQ(Do("SELECT count(*) FROM views"), "199");
}

TEST_F(PurgeTest, WaitsForReadersHereAndInOtherProcesses) {
  for (const bool is_here : {true, false}) {
    const std::string folder = is_here ? "here" : "elsewhere";
    Open(folder);
    Fill();
    Engine other(folder, {.read_only = true});
    SnapshotPtr reading = is_here ? engine_->Latest() : other.Latest();
    DeletePerson();
    Context impatient = engine_->context();
    impatient.deadline = std::chrono::steady_clock::now() + 200ms;
    EXPECT_FAILS(engine_->Purge("views", impatient), kCancelled, "");
    std::future<void> purge = std::async(std::launch::async, [&] { Purge(); });
    EXPECT_EQ(purge.wait_for(50ms), std::future_status::timeout);
    reading = nullptr;
    purge.get();
    EXPECT_FALSE(FolderHasErased(folder));
  }
}

TEST_F(PurgeTest, ClearsTheLocalCachesOfThisDatabaseOnS3) {
  const auto pieces_in = [](const char* folder) {
    std::set<std::filesystem::path> pieces;
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      if (file.path().extension() == ".piece") pieces.insert(file.path());
    }
    return pieces;
  };
  EngineOptions options = {.object_store = FakeS3::Options()};
  options.object_store.cache_folder = "cache";
  Open(FakeS3::kDatabase, options);
  Fill();
  options.read_only = true;
  Engine reader(FakeS3::kDatabase, options);
  const char* const query = "SELECT max(person), max(id), max(page::VARCHAR) FROM views";
  Do(query);
  SqlClient(reader).Do(query);
  const auto before = pieces_in("cache/0");
  ASSERT_FALSE(before.empty() || pieces_in("cache/1").empty());
  Purge();
  EXPECT_TRUE(std::ranges::includes(pieces_in("cache/0"), before));
  DeletePerson();
  Purge();
  EXPECT_TRUE(pieces_in("cache/1").empty());
  for (const auto& piece : before) EXPECT_FALSE(std::filesystem::exists(piece)) << piece;
}

}  // namespace
}  // namespace quern::internal
