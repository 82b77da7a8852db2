// Large statements work, and those past a limit are refused rather than exhausting the stack.
#include <pthread.h>

#include <functional>

#include "support/api_test.h"

namespace quern::testing {
namespace {

using QueryLimits = ApiTest;

// Each @ in `pattern` becomes the number of its copy, from 1, and each # the number before.
std::string NumberedCopies(std::string_view pattern, int count) {
  std::string text;
  for (int i = 1; i <= count; ++i) {
    for (const char c : pattern)
      text += c == '@' ? std::to_string(i) : c == '#' ? std::to_string(i - 1) : std::string(1, c);
  }
  return text;
}

TEST_F(QueryLimits, LongListsWork) {
  connection_.Query("CREATE TABLE t AS SELECT i * 1000 AS n FROM range(1000) r(i); CHECKPOINT");
  EXPECT_EQ(Rows("SELECT count(*) FROM t WHERE n IN (-1" + NumberedCopies(",@", 100'000) + ")"),
            "100\n");
  EXPECT_EQ(Rows("SELECT count(*) FROM t WHERE n = -1" + NumberedCopies(" OR n = @", 3000)), "3\n");
  EXPECT_EQ(Rows("SELECT sum(x) FROM (VALUES (0)" + NumberedCopies(",(@)", 10'000) + ") v(x)"),
            "50005000\n");
  EXPECT_EQ(
      Rows("SELECT sum(x) FROM (SELECT 0 AS x" + NumberedCopies(" UNION ALL SELECT @", 1000) + ")"),
      "500500\n");
}

TEST_F(QueryLimits, DeepStatementsWork) {
  EXPECT_EQ(Rows("SELECT i" + NumberedCopies(" + i", 590) + " FROM range(2, 3) r(i)"), "1182\n");
  EXPECT_EQ(Rows("SELECT " + NumberedCopies("(SELECT ", 90) + "7" + NumberedCopies(")", 90)),
            "7\n");
  EXPECT_EQ(Rows("WITH w0 AS (SELECT 0 AS n)" +
                 NumberedCopies(", w@ AS (SELECT n + 1 AS n FROM w#)", 200) + " FROM w200"),
            "200\n");
  EXPECT_EQ(Rows("SELECT count(*) FROM range(3) r0(i)" +
                 NumberedCopies(" JOIN range(3) r@(i) ON r@.i = r#.i", 60)),
            "3\n");
}

TEST_F(QueryLimits, WhatGrowsWhenWrittenOutIsRefused) {
  EXPECT_FAILS(
      Rows("WITH w0 AS (SELECT 1)" + NumberedCopies(", w@ AS (FROM w#)", 1000) + " FROM w1000"),
      kLimit, "nest too deeply");
  EXPECT_FAILS(Rows("WITH w0 AS (SELECT 1)" +
                    NumberedCopies(", w@ AS (FROM w# UNION ALL FROM w#)", 40) + " FROM w40"),
               kLimit, "written out");
  EXPECT_FAILS(
      Rows("SELECT i AS a0" + NumberedCopies(", a# + a# AS a@", 60) + " FROM range(1) r(i)"),
      kLimit, "expression");
  EXPECT_FAILS(Rows("SELECT 0" + NumberedCopies(", (SELECT @)", 2000)), kLimit, "1000 joins");
  EXPECT_FAILS(Rows("SELECT 0" + NumberedCopies(", @", 10'000)), kLimit, "10000 columns");
}

#if defined(__SANITIZE_THREAD__)
// ThreadSanitizer keeps 772 KiB of its own at the top of each thread's stack.
constexpr size_t kSmallStackBytes = size_t{512 + 772} << 10;
#else
constexpr size_t kSmallStackBytes = size_t{512} << 10;
#endif

void RunOnSmallStack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, kSmallStackBytes), 0);
  const auto run = [](void* given) -> void* {
    (*static_cast<std::function<void()>*>(given))();
    return nullptr;
  };
  pthread_t thread = {};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

struct DeepQuery {
  std::string sql;
  std::string rows;
};

// Of a table t with the one row i = 1. Each is close to one of the stated limits.
std::vector<DeepQuery> DeepQueries() {
  const auto nested = [](std::string_view open, std::string_view core, std::string_view close,
                         int count) {
    return NumberedCopies(open, count).append(core) + NumberedCopies(close, count);
  };
  const std::string sum = "i" + NumberedCopies(" + i", 590);
  const std::string json = "'" + nested("[", "7", "]", 1020) + "'::JSON";
  return {
      {"SELECT count(*) FROM t" + NumberedCopies(" JOIN t t@ USING (i)", 590), "1\n"},
      {"SELECT count(*) FROM t t0" + NumberedCopies(" SEMI JOIN t t@ ON t@.i = t0.i", 590), "1\n"},
      {"SELECT " + nested("abs(", "i", ")", 195) + " FROM t", "1\n"},
      {"SELECT " + nested("CASE WHEN i > 0 THEN ", "i", " END", 195) + " FROM t", "1\n"},
      {"FROM t WHERE " + nested("(i = 0 OR i > 0 AND ", "i = 1", ")", 60), "1\n"},
      {"SELECT " + nested("(SELECT ", "i", ")", 90) + " FROM t", "1\n"},
      {"FROM " + nested("(SELECT max(i) AS i FROM ", "t", ")", 95), "1\n"},
      {"SELECT sum(" + sum + ") FROM t WHERE " + sum + " > 0", "591\n"},
      {"SELECT i" + NumberedCopies("::VARCHAR::INTEGER", 295) + " FROM t", "1\n"},
      {"SELECT a990 FROM (SELECT i AS a0" + NumberedCopies(", a# + 1 AS a@", 990) + " FROM t)",
       "991\n"},
      {"SELECT greatest(0" + NumberedCopies(", (SELECT @)", 300) + ")", "300\n"},
      {"FROM t" + NumberedCopies(" INTERSECT FROM t", 190), "1\n"},
      {"WITH w0 AS (FROM t)" +
           NumberedCopies(", w@ AS (SELECT DISTINCT i FROM w# ORDER BY i LIMIT 1)", 235) +
           " FROM w235",
       "1\n"},
      {"SELECT " + json + " ->> '$" + NumberedCopies("[0]", 1020) + "'", "7\n"},
      {"SELECT regexp_matches('a', '" + nested("(", "a", ")*", 990) + "')", "true\n"},
  };
}

TEST_F(QueryLimits, SmallStackGivesTheAnswerOrRefuses) {
  connection_.Query("CREATE TABLE t AS SELECT 1 AS i; CHECKPOINT");
  for (const DeepQuery& query : DeepQueries()) {
    RunOnSmallStack([&] {
      try {
        EXPECT_EQ(Rows(query.sql), query.rows) << query.sql.substr(0, 80);
        EXPECT_NE(Rows("EXPLAIN " + query.sql), "");
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kLimit) << error.what();
        EXPECT_NE(std::string_view(error.what()).find("stack of"), std::string_view::npos)
            << error.what();
      }
    });
  }
  RunOnSmallStack([&] {
    EXPECT_EQ(Rows("SELECT count(*) FROM t" + NumberedCopies(" JOIN t t@ USING (i)", 10)), "1\n");
  });
}

TEST_F(QueryLimits, DeepWorkMayMoveToASmallStack) {
  connection_.Query("CREATE TABLE t AS SELECT 1 AS i");
  const std::string sql = "SELECT a990 FROM (SELECT i AS a0" +
                          NumberedCopies(", a# + 1 AS a@", 990) + " FROM t) t0" +
                          NumberedCopies(" SEMI JOIN t t@ ON t@.i = a0", 400);
  std::optional<Statement> statement = connection_.Prepare(sql);
  // The second run keeps the bound plan.
  for (int run = 0; run < 2; ++run) EXPECT_EQ(statement->Query().ToString(), "991\n");
  std::optional<ResultStream> stream = statement->Stream();
  RunOnSmallStack([&] {
    try {
      EXPECT_EQ(stream->Next()->ToString(), "991\n");
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kLimit) << error.what();
    }
    stream.reset();
    statement.reset();
  });
}

}  // namespace
}  // namespace quern::testing
