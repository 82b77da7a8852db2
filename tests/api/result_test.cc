#include <gmock/gmock.h>

#include <cstring>

#include "support/api_test.h"

namespace quern::testing {
namespace {

using ::testing::ElementsAre;
using ResultTest = ApiTest;

TEST_F(ResultTest, ValuesAreReadByType) {
  const Result result = connection_.Query(
      "SELECT true, 7::TINYINT, 0.1::DECIMAL(30,20), 'a', DATE '2026-01-01',"
      " TIMESTAMP '2026-01-01 01:00', INTERVAL '3 days'");
  EXPECT_TRUE(result.Get<bool>(0, 0));
  EXPECT_EQ(result.Get<int64_t>(0, 1), 7);
  EXPECT_EQ(result.Get<double>(0, 1), 7.0);
  EXPECT_EQ(result.Get<double>(0, 2), 0.1);
  EXPECT_EQ(result.column_type(2), Type::Decimal(30, 20));
  EXPECT_EQ(result.Get<std::string_view>(0, 3), "a");
  EXPECT_TRUE(result.Get<Date>(0, 4) == kNewYear);
  EXPECT_TRUE(result.Get<Timestamp>(0, 5) == kNewYear + 1h);
  EXPECT_EQ(result.Get<Interval>(0, 6).days, 3);
}

TEST_F(ResultTest, AValueIsNeverReadAsWhatItIsNot) {
  const Result result =
      connection_.Query("SELECT NULL::INTEGER AS a, -1 AS b, 2.5 AS c, ?", {UINT64_MAX});
  EXPECT_FAILS(result.Get<int64_t>(0, 0), kData, "NULL");
  EXPECT_FAILS(result.Get<uint64_t>(0, 1), kData, "does not fit");
  EXPECT_FAILS(result.Get<int64_t>(0, 2), kInvalid, "\"c\"");
  EXPECT_FAILS(result.Get<int64_t>(0, 3), kData, "does not fit");
  EXPECT_FAILS(result.Column<double>(1), kInvalid, "\"b\"");
  EXPECT_FAILS(result.IsNull(1, 0), kInvalid, "no row 1");
  EXPECT_FAILS(result.column_name(4), kInvalid, "no column 4");
}

TEST_F(ResultTest, ColumnsAreArraysInTheOrderOfTheRows) {
  constexpr int64_t kRows = 100'000;
  const Result result = connection_.Query("SELECT i, nullif(i % 3, 0) FROM range(?) r(i)", {kRows});
  ASSERT_EQ(result.row_count(), kRows);
  const auto numbers = result.Column<int64_t>(0);
  const auto nulls = result.Nulls(1);
  for (int64_t r = 0; r < kRows; ++r) {
    ASSERT_EQ(numbers[r], r);
    ASSERT_EQ(nulls[r], r % 3 == 0);
  }
}

TEST_F(ResultTest, TextStaysWhereItIs) {
  const Result result = connection_.Query("SELECT repeat('x', i::INTEGER) FROM range(500) r(i)");
  const std::string_view first = result.Text(3, 0);
  for (size_t r = 0; r < result.row_count(); ++r) ASSERT_EQ(strlen(result.Text(r, 0).data()), r);
  EXPECT_EQ(first, "xxx");
  EXPECT_EQ(first.data(), result.Text(3, 0).data());
}

TEST_F(ResultTest, ListsOpenIntoResults) {
  const Result lists = connection_.Query("SELECT [[1, 2], NULL]").Elements(0, 0);
  EXPECT_TRUE(lists.IsNull(1, 0));
  const Result numbers = lists.Elements(0, 0);
  EXPECT_THAT(numbers.Column<int64_t>(0), ElementsAre(1, 2));
}

TEST_F(ResultTest, AStreamReadsTheSnapshotInWhichItBegan) {
  Rows("CREATE TABLE t AS SELECT i FROM range(50000) r(i); CHECKPOINT");
  ResultStream stream = connection_.Stream("SELECT i AS n FROM t");
  EXPECT_EQ(stream.Header().column_name(0), "n");
  int64_t next = 0;
  while (const std::optional<Result> piece = stream.Next()) {
    if (next == 0) Rows("DROP TABLE t; COMPACT");
    for (const int64_t n : piece->Column<int64_t>(0)) ASSERT_EQ(n, next++);
  }
  EXPECT_EQ(next, 50000);
  EXPECT_FALSE(stream.Next());
}

TEST_F(ResultTest, AStreamOutlivesTheTransactionThatWroteItsRows) {
  Rows("BEGIN; CREATE TABLE t AS SELECT i FROM range(300000) r(i)");
  ResultStream stream = connection_.Stream("SELECT sum(i) FROM t");
  Rows("ROLLBACK; CHECKPOINT");
  EXPECT_EQ(stream.Next().value().ToString(), "44999850000\n");
}

TEST_F(ResultTest, AStreamThatHasFailedKeepsFailing) {
  ResultStream stream = connection_.Stream("SELECT i::SMALLINT FROM range(1000000000000) r(i)");
  const auto read_all = [&] {
    while (stream.Next()) {
    }
  };
  EXPECT_FAILS(read_all(), kData, "32768");
  EXPECT_FAILS(stream.Next(), kData, "32768");
}

}  // namespace
}  // namespace quern::testing
