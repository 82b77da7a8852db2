// Large statements work, and those past a limit are refused rather than exhausting the stack.
#include "api/fixture.h"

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

}  // namespace
}  // namespace quern::testing
