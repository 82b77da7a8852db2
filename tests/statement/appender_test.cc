#include <random>
#include <thread>

#include "quern/arrow_abi.h"
#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

class AppenderTest : public ApiTest {
 protected:
  AppenderTest() { CreateHits(); }
};

TEST_F(AppenderTest, RowsAreSeenOnlyOnceCommitted) {
  Appender appender = connection_.OpenAppender("hits");
  for (int i = 0; i < 5000; ++i) appender.AppendRow({kNewYear + i * 1s, "a", 2});
  EXPECT_EQ(Rows("SELECT count(*) FROM hits"), "0\n");
  EXPECT_EQ(appender.Commit().rows, 5000);
  appender.AppendRow({kNewYear, "rolled back", 1});
  appender.Rollback();
  EXPECT_EQ(appender.Commit().rows, 0);
  connection_.OpenAppender("hits").AppendRow({kNewYear, "dropped", 1});
  EXPECT_EQ(Rows("SELECT site, bytes FROM hits_hourly ORDER BY hour"), "a\t7200\na\t2800\n");
}

TEST_F(AppenderTest, RowsAndColumnsKeepTheirOrderAndValues) {
  Rows("CREATE TABLE t (n INTEGER, s VARCHAR)");
  Appender appender = connection_.OpenAppender("t");
  std::mt19937 random(1);
  std::string expected;
  for (int round = 0; round < 40; ++round) {
    std::vector<int64_t> numbers(random() % 300);
    std::vector<std::string> texts;
    std::vector<uint8_t> nulls;
    for (int64_t& number : numbers) {
      number = static_cast<int32_t>(random());
      texts.emplace_back(random() % 40, 'a' + round % 26);
      nulls.push_back(random() % 5 == 0 ? 9 : 0);
      expected +=
          std::to_string(number) + "\t" + (nulls.back() != 0 ? "NULL" : texts.back()) + "\n";
    }
    if (random() % 2 == 0) {
      appender.AppendColumns({numbers, {texts, nulls}});
      continue;
    }
    for (size_t r = 0; r < numbers.size(); ++r) {
      appender.AppendRow({numbers[r], nulls[r] != 0 ? Value() : Value(texts[r])});
    }
  }
  appender.Commit();
  EXPECT_EQ(Rows("SELECT * FROM t"), expected);
}

TEST_F(AppenderTest, LongArraysOfTextKeepTheirValuesAsTheyGrowMoreVaried) {
  Rows("CREATE TABLE t (s VARCHAR)");
  Appender appender = connection_.OpenAppender("t");
  std::mt19937 random(2);
  std::string expected;
  for (const size_t variety : {1, 3, 3, 40, 40, 250, 400, 2}) {
    std::vector<std::string> texts(600, "\xFF");
    EXPECT_FAILS(appender.AppendColumns({texts}), kData, "UTF-8");
    std::vector<uint8_t> nulls(texts.size());
    for (int array = 0; array < 3; ++array) {
      for (size_t row = 0; row < texts.size(); ++row) {
        nulls[row] = variety > 3 && random() % 9 == 0;
        texts[row] = nulls[row] != 0 ? "\xFF" : std::string(random() % variety, 'a');
        expected += (nulls[row] != 0 ? "NULL" : texts[row]) + "\n";
      }
      appender.AppendColumns({{texts, nulls}});
    }
  }
  appender.Commit();
  EXPECT_EQ(Rows("SELECT s FROM t"), expected);
}

TEST_F(AppenderTest, ALoadUnderWayCanBeRolledBackCommittedOrClosed) {
  const std::vector<Timestamp> times(100'000, kNewYear);
  const std::vector<std::string_view> sites(times.size(), "a");
  const std::vector<int32_t> bytes(times.size(), 2);
  Appender appender = connection_.OpenAppender("hits");
  const auto append = [&](int arrays) {
    for (int i = 0; i < arrays; ++i) appender.AppendColumns({times, sites, bytes});
  };
  append(3);
  appender.Rollback();
  append(6);
  EXPECT_EQ(appender.Commit().rows, 600'000);
  EXPECT_EQ(Rows("SELECT site, bytes FROM hits_hourly"), "a\t1200000\n");
  append(3);
  database_.Close();
  EXPECT_FAILS(appender.Commit(), kInvalid, "closed");
}

TEST_F(AppenderTest, WhatIsRefusedAddsNothingAndLosesNothing) {
  Appender appender = connection_.OpenAppender("hits");
  appender.AppendRow({"2026-01-01 00:00:05", "kept", 3.0});
  EXPECT_FAILS(appender.AppendRow({kNewYear, "a"}), kInvalid, "3 columns");
  EXPECT_FAILS(appender.AppendRow({kNewYear, "a", 2.75}), kData, "\"bytes\"");
  EXPECT_FAILS(appender.AppendRow({kNewYear, "a", int64_t{1} << 40}), kData, "\"bytes\"");
  EXPECT_FAILS(appender.AppendRow({std::nullopt, "a", 1}), kData, "NOT NULL");
  EXPECT_FAILS(appender.AppendRow({kNewYear, "\xc3", 1}), kData, "UTF-8");

  const std::vector<Timestamp> times = {kNewYear, kNewYear};
  const std::vector<std::string_view> sites = {"a", "b"};
  const std::vector<int64_t> bytes = {1, int64_t{1} << 40};
  const std::vector<uint8_t> second = {0, 1};
  EXPECT_FAILS(appender.AppendColumns({times, sites, bytes}), kData, "\"bytes\"");
  EXPECT_FAILS(appender.AppendColumns({times, sites, std::span(bytes).first(1)}), kInvalid,
               "length");
  EXPECT_FAILS(appender.AppendColumns({{times, second}, sites, bytes}), kData, "NOT NULL");
  appender.AppendColumns({times, sites, {bytes, second}});
  EXPECT_EQ(appender.Commit().rows, 3);
  EXPECT_EQ(Rows("SELECT site, bytes FROM hits ORDER BY site"), "a\t1\nb\tNULL\nkept\t3\n");
}

TEST_F(AppenderTest, ARefusedValueIsNamedWithItsRowAndColumnOnEachRoute) {
  Rows("CREATE TABLE t (n TINYINT NOT NULL, s VARCHAR)");
  Appender appender = connection_.OpenAppender("t");
  std::mt19937 random(4);
  for (const size_t rows : {1, 2, 7, 600, 5000}) {
    const size_t bad = random() % rows;
    const std::string row = "row " + std::to_string(bad + 1) + ", ";
    std::vector<int64_t> numbers(rows, 1);
    std::vector<std::string_view> texts(rows, "a");
    std::vector<uint8_t> nulls(rows);
    // The last row is refused too, and the first one counts.
    for (const size_t at : {bad, rows - 1}) {
      numbers[at] = 300;
      texts[at] = "\xFF";
      nulls[at] = 1;
    }
    const std::vector<int64_t> ones(rows, 1);
    EXPECT_FAILS(appender.AppendColumns({numbers, {texts, nulls}}), kData, row + "column \"n\": ");
    EXPECT_FAILS(appender.AppendColumns({ones, texts}), kData, row + "column \"s\": ");
    EXPECT_FAILS(appender.AppendColumns({{ones, nulls}, ones}), kData, row + "column \"n\" is NOT");

    std::string json;
    for (const int64_t n : numbers)
      json += (json.empty() ? "[" : ",") + ("{\"n\":" + std::to_string(n) + "}");
    EXPECT_FAILS(appender.AppendJson(json + "]"), kData,
                 row + "in the JSON text line 1, column \"n\"");

    for (const Value& refused : {Value(300), Value()}) {
      ArrowArrayStream stream;
      connection_
          .Query("SELECT CASE WHEN i = ? THEN ? ELSE 1 END AS n FROM range(?) r(i)",
                 {static_cast<int64_t>(bad), refused, static_cast<int64_t>(rows)})
          .ToArrow(&stream);
      EXPECT_FAILS(appender.AppendArrow(&stream), kData, row + "column \"n\"");
      appender.Rollback();
    }

    for (size_t r = 0; r < bad; ++r) appender.AppendRow({1, "a"});
    EXPECT_FAILS(appender.AppendRow({300, "a"}), kData, row + "column \"n\": ");
    EXPECT_EQ(appender.Commit().rows, bad);
  }
}

TEST_F(AppenderTest, AValueThatARollupRefusesIsNamedToo) {
  Rows(R"(CREATE TABLE t (k VARCHAR, s VARCHAR);
          CREATE ROLLUP r AS SELECT k::DATE AS day, sum(s::INTEGER) AS n FROM t GROUP BY ALL)");
  Appender appender = connection_.OpenAppender("t");
  for (const int good : {2, 2500}) {
    for (int row = 0; row < good; ++row) appender.AppendRow({"2026-01-01", "1"});
    appender.AppendRow({"2026-01-01", "one"});
    EXPECT_FAILS(
        appender.Commit(), kData,
        "row " + std::to_string(good + 1) + R"( of the commit, column "s", in rollup "r")");
  }
  appender.AppendRow({"today", "1"});
  EXPECT_FAILS(appender.Commit(), kData, R"(row 1 of the commit, column "k")");
}

TEST_F(AppenderTest, RowsThatWereLostAreNeverCommittedWithoutWord) {
  Rows("CREATE TABLE t (s VARCHAR); CREATE ROLLUP r AS SELECT sum(s::INTEGER) AS n FROM t");
  Appender appender = connection_.OpenAppender("t");
  appender.AppendRow({"1"});
  appender.AppendRow({"one"});
  const std::vector<std::string> more = {"2"};
  EXPECT_FAILS(appender.AppendColumns({more}), kData, "one");
  EXPECT_FAILS(appender.Commit(), kInvalid, "roll it back");
  appender.Rollback();
  appender.AppendColumns({more});
  EXPECT_EQ(appender.Commit().rows, 1);
}

TEST_F(AppenderTest, ColumnsThatAreLeftOutOrAddedLaterGetTheirDefaults) {
  EXPECT_FAILS(connection_.OpenAppender("hits", {"ts", "TS"}), kInvalid, "twice");
  Appender appender = connection_.OpenAppender("hits", {"site", "ts"});
  appender.AppendRow({"a", kNewYear});
  appender.Commit();
  Rows("ALTER TABLE hits ADD COLUMN seen TIMESTAMP DEFAULT now()");
  appender.AppendRow({"b", kNewYear});
  appender.Commit();
  EXPECT_EQ(Rows("SELECT site, bytes, hour(seen) FROM hits ORDER BY site"), "a\t7\t12\nb\t7\t12\n");
}

TEST_F(AppenderTest, PositionsMakeRetriesHarmless) {
  Appender appender = connection_.OpenAppender("hits");
  const auto send = [&](int64_t after, int64_t position) {
    appender.AppendRow({kNewYear, "a", 1});
    return appender.Commit({{"feed", position, after}});
  };
  EXPECT_TRUE(send(0, 10).applied);
  EXPECT_FALSE(send(0, 10).applied);
  EXPECT_FAILS(send(5, 15), kConflict, "10");
  EXPECT_FAILS(send(11, 15), kConflict, "10");
  EXPECT_EQ(send(10, 15).rows, 1);
  EXPECT_EQ(Rows("SELECT count(*) FROM hits"), "2\n");
  EXPECT_EQ(Rows("SELECT * FROM quern_sources()"), "feed\t15\n");
}

TEST_F(AppenderTest, ACommitCountsWhatHadExpired) {
  Rows("CREATE TABLE t (ts TIMESTAMP) PARTITION BY day(ts) WITH (retention = '1 day'); CHECKPOINT");
  Appender appender = connection_.OpenAppender("t");
  appender.AppendColumns({std::vector<Timestamp>{kNewYear - 100h, kNewYear}});
  const CommitReport report = appender.Commit();
  EXPECT_EQ(report.rows, 2);
  EXPECT_EQ(report.expired, 1);
}

TEST_F(AppenderTest, SmallCommitsKeepTheirValuesAmongReadsAndRefusals) {
  Rows("CREATE TABLE t (n INTEGER, s VARCHAR, d DECIMAL(30, 1) NOT NULL)");
  Appender appender = connection_.OpenAppender("t");
  std::mt19937 random(3);
  std::string expected;
  for (int commit = 0; commit < 3000; ++commit) {
    const size_t rows = random() % 50 == 0 ? 70 : 1 + random() % 3;
    for (size_t row = 0; row < rows; ++row) {
      if (random() % 20 == 0) {
        EXPECT_FAILS(appender.AppendRow({Value(), Value(), Value()}), kData, "NOT NULL");
      }
      const std::string text(random() % 200, 'a' + commit % 26);
      const bool has_text = random() % 5 != 0;
      appender.AppendRow({commit, has_text ? Value(text) : Value(), "1.5"});
      expected += std::to_string(commit) + "\t" + (has_text ? text : "NULL") + "\t1.5\n";
    }
    ASSERT_EQ(appender.Commit().rows, rows);
    if (random() % 500 > 0) continue;
    ASSERT_EQ(Rows("SELECT * FROM t"), expected);
  }
  EXPECT_EQ(Rows("SELECT * FROM t"), expected);
}

TEST_F(AppenderTest, SmallCommitsNoticeWhatChangedBetweenThem) {
  Rows(R"(CREATE TABLE t (ts TIMESTAMP, s VARCHAR) PARTITION BY day(ts) WITH (retention = '1 day');
          CREATE ROLLUP r WITH (retention = '1 day') AS
            SELECT date_trunc('day', ts) AS day, sum(s::INTEGER) AS n FROM t GROUP BY ALL)");
  Appender appender = connection_.OpenAppender("t");
  const auto send = [&](Value time, const char* text) {
    appender.AppendRow({time, text});
    return appender.Commit();
  };
  send(kNewYear, "1");
  EXPECT_EQ(send(kNewYear - 100h, "2").expired, 1);
  EXPECT_FAILS(send(kNewYear, "two"), kData, "two");
  EXPECT_FAILS(send(Value(), "2"), kData, "NOT NULL");
  send(kNewYear, "10");
  Rows("ALTER TABLE t RENAME TO u");
  EXPECT_FAILS(send(kNewYear, "2"), kInvalid, "\"t\"");
  Rows("CREATE TABLE t (s VARCHAR, ts TIMESTAMP)");
  send(kNewYear, "100");
  EXPECT_EQ(Rows("SELECT n FROM r"), "11\n");
  EXPECT_EQ(Rows("SELECT s FROM t"), "100\n");
}

TEST_F(AppenderTest, RowsKeepTheirTableAndColumnsHoweverManyWait) {
  for (const int rows : {1, 5000}) {
    const auto commit_after = [&](const char* change) {
      Rows("DROP TABLE IF EXISTS t; CREATE TABLE t (a BIGINT, b BIGINT)");
      Appender appender = connection_.OpenAppender("t");
      for (int row = 0; row < rows; ++row) appender.AppendRow({1, 2});
      Rows(change);
      appender.AppendJson(R"({"a": 1, "b": 2})");
      appender.Commit();
      return Rows("SELECT DISTINCT * FROM t");
    };
    EXPECT_EQ(commit_after("ALTER TABLE t RENAME a TO z; ALTER TABLE t RENAME b TO a"), "1\t2\n");
    EXPECT_EQ(commit_after("ALTER TABLE t DROP a; ALTER TABLE t ADD a BIGINT"), "2\tNULL\n");
    EXPECT_EQ(commit_after("ALTER TABLE t ALTER a TYPE DECIMAL(30, 1)"), "1.0\t2\n");
    EXPECT_FAILS(commit_after("DROP TABLE t; CREATE TABLE t (a BIGINT, b BIGINT)"), kConflict,
                 "dropped");
  }
}

TEST_F(AppenderTest, AColumnThatWasWidenedTakesWiderValues) {
  Rows("CREATE TABLE t (x REAL, n INTEGER)");
  Appender appender = connection_.OpenAppender("t");
  Rows("ALTER TABLE t ALTER x TYPE DOUBLE; ALTER TABLE t ALTER n TYPE BIGINT");
  appender.AppendRow({16777217.25, int64_t{1} << 40});
  appender.Commit();
  EXPECT_EQ(Rows("FROM t"), "16777217.25\t1099511627776\n");
  Rows("ALTER TABLE t DROP n");
  EXPECT_FAILS(appender.AppendRow({1.5, 1}), kInvalid, "\"n\"");
}

TEST_F(AppenderTest, ReadersSeeWholeCommitsWhileManyAppendAndCompact) {
  constexpr int kWriters = 3;
  constexpr int kCommits = 40;
  std::atomic<int> writing = kWriters;
  std::vector<std::jthread> writers;
  for (int w = 0; w < kWriters; ++w) {
    writers.emplace_back([&] {
      Connection connection = database_.Connect();
      Appender appender = connection.OpenAppender("hits");
      for (int i = 0; i < kCommits; ++i) {
        appender.AppendRow({kNewYear + i * 1h, "in", i});
        appender.AppendRow({kNewYear + i * 2h, "out", -i});
        appender.Commit();
        if (i % 10 == 0) connection.Query("COMPACT hits");
      }
      --writing;
    });
  }
  while (writing > 0) {
    ASSERT_EQ(Rows("SELECT coalesce(sum(bytes), 0), count(*) % 2 FROM hits"), "0\t0\n");
  }
  EXPECT_EQ(connection_.Query("SELECT count(*) FROM hits").Get<int64_t>(0, 0),
            2 * kWriters * kCommits);
}

TEST(UnsyncedCommits, OfOneRowKeepItsValuesWhateverCameBefore) {
  Database database(":memory:");
  Connection connection = database.Connect();
  connection.Query("CREATE TABLE t (id INTEGER NOT NULL, a VARCHAR, b VARCHAR, x DOUBLE)");
  Appender appender = connection.OpenAppender("t");
  std::mt19937 random(2);
  std::vector<std::string> expected;
  std::vector<std::string> pending;
  for (int id = 0; id < 3000; ++id) {
    // Two long ones do not fit the room for a lone row's strings.
    std::string text(random() % 10 == 0 ? 2500 : random() % 40, static_cast<char>('a' + id % 26));
    const bool is_null = random() % 4 == 0;
    const Value x = random() % 10 == 0 ? Value(id) : Value(id * 1.0);
    if (random() % 20 == 0) {
      EXPECT_FAILS(appender.AppendRow({Value(), text, text, x}), kData, "\"id\"");
      EXPECT_FAILS(appender.AppendRow({int64_t{1} << 40, text, text, x}), kData, "\"id\"");
      EXPECT_FAILS(appender.AppendRow({id, text, "\xFF", x}), kData, "\"b\"");
    }
    appender.AppendRow({id, is_null ? Value() : Value(text), text, x});
    pending.push_back(std::to_string(id) + (is_null ? "-" : text) + text);
    std::ranges::fill(text, '?');
    if (random() % 30 == 0) {
      appender.AppendJson(R"({"id": -1, "b": "json", "x": -1})");
      pending.emplace_back("-1-json");
    }
    if (const auto choice = random() % 10; choice == 0) {
      appender.Rollback();
      pending.clear();
    } else if (choice > 1) {
      ASSERT_EQ(appender.Commit().rows, pending.size());
      std::ranges::copy(std::exchange(pending, {}), std::back_inserter(expected));
    }
  }
  const Result result = connection.Query(
      "SELECT id::VARCHAR || coalesce(a, '-') || b FROM t WHERE x = id ORDER BY 1");
  std::ranges::sort(expected);
  ASSERT_EQ(result.row_count(), expected.size());
  for (size_t row = 0; row < expected.size(); ++row) {
    ASSERT_EQ(result.Get<std::string_view>(row, 0), expected[row]);
  }
}

TEST(UnsyncedCommits, AreSeenAtOnceInEveryTableAndInTheLog) {
  constexpr int64_t kCommits = 3000;
  const ScratchFolder folder;
  Database database("db", {"sync=off", "threads=2"});
  database.Connect().Query("CREATE TABLE a (n BIGINT); CREATE TABLE b (n BIGINT)");
  std::atomic<int64_t> acknowledged = 0;
  const std::jthread writer([&] {
    Connection connection = database.Connect();
    std::array appenders = {connection.OpenAppender("a"), connection.OpenAppender("b")};
    for (int64_t n = 1; n <= kCommits; ++n) {
      Appender& appender = appenders[n % 700 < 5];
      appender.AppendRow({n});
      appender.Commit();
      acknowledged = n;
    }
  });
  const auto expect_first = [](Database& of, int64_t least) {
    const Result result = of.Connect().Query(
        "SELECT count(*), coalesce(sum(n), 0) FROM (SELECT n FROM a UNION ALL SELECT n FROM b)");
    const auto count = result.Get<int64_t>(0, 0);
    EXPECT_GE(count, least);
    EXPECT_EQ(result.Get<int64_t>(0, 1), count * (count + 1) / 2);
  };
  while (acknowledged < kCommits) expect_first(database, acknowledged);
  Database reader("db", {"read_only=true"});
  expect_first(reader, kCommits);
}

}  // namespace
}  // namespace quern::testing
