// A failure of background work reaches the host, through each API.
#include <gmock/gmock.h>

#include "quern/quern.h"
#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

using ::testing::HasSubstr;

// Seven damaged segments, which are compacted once there is an eighth.
class MaintenanceApiTest : public ::testing::Test {
 protected:
  void SetUp() override {
    Database database("db", {"threads=1", "sync=off"});
    Connection connection = database.Connect();
    connection.Query("CREATE TABLE t (n BIGINT); CREATE TABLE other (n BIGINT)");
    for (int i = 0; i < 7; ++i) connection.Query("INSERT INTO t FROM range(10); CHECKPOINT");
    database.Close();
    for (const auto& file : std::filesystem::directory_iterator("db")) {
      if (file.path().extension() == ".segment") std::filesystem::resize_file(file, 8);
    }
  }

  static constexpr const char* kCauseCompaction =
      "INSERT INTO t FROM range(10); CHECKPOINT; INSERT INTO t FROM range(20000)";

  const ScratchFolder folder_;
};

TEST_F(MaintenanceApiTest, TheCallbackAndTheSystemTableTellOfAFailure) {
  std::vector<MaintenanceFailure> heard;
  Database database("db", {"threads=1", "sync=off"}, [] { return Timestamp(kNewYear); });
  database.OnMaintenanceFailure([&](const MaintenanceFailure& failure) {
    heard.push_back(failure);
    throw std::runtime_error("the host's own trouble");
  });
  Connection connection = database.Connect();
  connection.Query(kCauseCompaction);

  ASSERT_EQ(heard.size(), 1);
  EXPECT_EQ(heard[0].table, "t");
  EXPECT_EQ(heard[0].work, "compaction");
  EXPECT_EQ(heard[0].code, ErrorCode::kCorrupt);
  EXPECT_THAT(heard[0].message, HasSubstr(".segment"));
  EXPECT_EQ(heard[0].time, Timestamp(kNewYear));
  // The segments are set aside for a while, so none waits to be compacted.
  EXPECT_EQ(connection
                .Query("SELECT table_name, tail_rows, segments_to_compact, retention_due, "
                       "failed_work, failed_at, error = ? FROM quern_maintenance() ORDER BY 1",
                       {heard[0].message})
                .ToString(),
            "other\t0\t0\tfalse\tNULL\tNULL\tNULL\n"
            "t\t20000\t0\tfalse\tcompaction\t2026-01-01 00:00:00\ttrue\n");
}

TEST_F(MaintenanceApiTest, TheCallbackCanBeTurnedOff) {
  Database database("db", {"threads=1", "sync=off"});
  database.OnMaintenanceFailure([](const MaintenanceFailure&) { ADD_FAILURE(); });
  database.OnMaintenanceFailure(nullptr);
  Connection connection = database.Connect();
  connection.Query(kCauseCompaction);
  EXPECT_EQ(connection.Query("SELECT count(error) FROM quern_maintenance()").ToString(), "1\n");
}

TEST_F(MaintenanceApiTest, TheCApiTellsOfItToo) {
  const char* const options[] = {"threads=1", "sync=off", nullptr};
  quern_database* database = nullptr;
  quern_connection* connection = nullptr;
  std::string heard;
  const auto note = [](void* data, const quern_maintenance_failure* failure) {
    EXPECT_EQ(failure->code, QUERN_CORRUPT);
    EXPECT_THAT(failure->message, HasSubstr(".segment"));
    static_cast<std::string*>(data)->append(failure->work).append(" of ").append(failure->table);
  };
  ASSERT_EQ(quern_open("db", options, &database), nullptr);
  EXPECT_EQ(quern_on_maintenance_failure(database, note, &heard), nullptr);
  EXPECT_EQ(quern_connect(database, &connection), nullptr);
  EXPECT_EQ(quern_query(connection, kCauseCompaction, nullptr), nullptr);
  quern_disconnect(connection);
  EXPECT_EQ(quern_close(database), nullptr);
  EXPECT_EQ(heard, "compaction of t");
}

}  // namespace
}  // namespace quern::testing
