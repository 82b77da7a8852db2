// Batches that a host appends one after another, on their way into segments.
#include <gmock/gmock.h>

#include "base/calendar.h"
#include "support/expect_error.h"
#include "support/faulty_store.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

class LoadTest : public ::testing::TestWithParam<size_t> {
 protected:
  // Row n is at minute n. The batches are of all sizes.
  void Append(int64_t rows) {
    const std::shared_ptr<const Table> table = load_->FindTable("t");
    for (int64_t first = 0; first < rows;) {
      const size_t count = std::min<size_t>(rows - first, 1 + random_() % (1 << random_() % 15));
      Vector times = Vector::Flat(TypeId::kTimestamp, count);
      Vector numbers = Vector::Flat(TypeId::kBigInt, count);
      for (size_t row = 0; row < count; ++row, ++first) {
        times.mutable_values<int64_t>()[row] = first * kMicrosPerMinute;
        numbers.mutable_values<int64_t>()[row] = first;
      }
      load_->Append(*table, {{times, numbers}, count}, engine_.context());
    }
  }

  void Begin() {
    client_.Do(
        "CREATE TABLE t (ts TIMESTAMP NOT NULL, n BIGINT) PARTITION BY month(ts);"
        "CREATE ROLLUP days AS SELECT date_trunc('day', ts) AS day, sum(n) AS total FROM t "
        "GROUP BY ALL;"
        "CREATE ROLLUP odd AS SELECT date_trunc('hour', ts) AS hour, count(*) AS events FROM t "
        "WHERE n % 2 = 1 GROUP BY ALL");
    load_ = engine_.Begin(Transaction::Scope::kAppend);
  }

  std::mt19937 random_{3};
  const std::shared_ptr<FaultyStore> store_ = std::make_shared<FaultyStore>();
  Engine engine_{store_,
                 {.threads = GetParam(),
                  .memory_limit = 64 << 20,
                  .sizes = {.load_rows = 20'000, .segment_rows = 16'384}}};
  SqlClient client_{engine_};
  std::unique_ptr<Transaction> load_;
};

TEST_P(LoadTest, EveryLayoutGetsEveryRowOnce) {
  Begin();
  Append(144'000);
  load_->Commit({}, engine_.context());
  EXPECT_EQ(client_.Do("SELECT count(*), count(DISTINCT n), max(n) FROM t"),
            "144000 144000 143999");
  EXPECT_EQ(client_.Do("SELECT count(*), sum(total) FROM days"), "100 10367928000");
  EXPECT_EQ(client_.Do("SELECT count(*), min(events), max(events) FROM odd"), "2400 30 30");
}

TEST_P(LoadTest, AFailureOnAnyThreadReachesTheHostAndLeavesNothing) {
  Begin();
  store_->refuses_segments = true;
  EXPECT_FAILS(Append(144'000), kIo, ".segment");
  EXPECT_TRUE(load_->is_void());
  load_ = nullptr;
  store_->refuses_segments = false;
  EXPECT_EQ(client_.Do("CHECKPOINT; SELECT count(*) FROM t"), "0");
  EXPECT_THAT(store_->List(), ::testing::Each(::testing::Not(::testing::EndsWith(".segment"))));
}

TEST_P(LoadTest, MayBeDroppedWhileItIsUnderWay) {
  Begin();
  Append(60'000);
  load_ = nullptr;
  EXPECT_EQ(client_.Do("CHECKPOINT; SELECT count(*) FROM t"), "0");
  EXPECT_THAT(store_->List(), ::testing::Each(::testing::Not(::testing::EndsWith(".segment"))));
}

TEST_P(LoadTest, ATableWithoutTimeKeepsItsOrder) {
  client_.Do("CREATE TABLE t (ts TIMESTAMP, n BIGINT)");
  load_ = engine_.Begin(Transaction::Scope::kAppend);
  Append(144'000);
  load_->Commit({}, engine_.context());
  EXPECT_EQ(client_.Do("SELECT count(*), count(*) FILTER (WHERE n = place) FROM "
                       "(SELECT n, row_number() OVER () - 1 AS place FROM t)"),
            "144000 144000");
}

TEST_P(LoadTest, FewWideRowsWaitAtOnce) {
  client_.Do("CREATE TABLE t (note VARCHAR)");
  load_ = engine_.Begin(Transaction::Scope::kAppend);
  const std::string text(200'000, 'x');
  const auto note = std::make_shared<std::string_view>(text);
  int64_t most_waiting = 0;
  for (int i = 0; i < 300; ++i) {
    Vector row = Vector::Adopt(TypeId::kVarchar, 1, note, nullptr, nullptr);
    load_->Append(*load_->FindTable("t"), {{std::move(row)}, 1}, engine_.context());
    most_waiting = std::max<int64_t>(most_waiting, note.use_count());
  }
  EXPECT_LT(most_waiting, 50);
  load_->Commit({}, engine_.context());
  EXPECT_EQ(client_.Do("SELECT sum(length(note)) FROM t"), "60000000");
}

INSTANTIATE_TEST_SUITE_P(Threads, LoadTest, ::testing::Values(1, 2, 5));

}  // namespace
}  // namespace quern::internal
