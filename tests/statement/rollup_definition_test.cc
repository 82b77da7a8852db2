// After a column is widened, a rollup has the rows that its query gives on the events.
#include "support/api_test.h"

namespace quern::testing {
namespace {

using RollupDefinitionTest = ApiTest;

TEST_F(RollupDefinitionTest, AWideningIsRefusedOrKeepsTheMeaning) {
  struct Widening {
    std::string from;
    std::string to;
    std::string large;  // A value that only `to` holds.
  };
  const std::vector<Widening> widenings = {{"TINYINT", "INTEGER", "70000"},
                                           {"INTEGER", "BIGINT", "5000000000"},
                                           {"DECIMAL(4,2)", "DECIMAL(24,2)", "70000"},
                                           {"REAL", "DOUBLE", "0.123456789012"}};
  int accepted = 0;
  for (const auto& [from, to, large] : widenings) {
    const std::string narrowed = "TRY_CAST(x AS " + from + ")";
    for (const std::string& value :
         {narrowed, narrowed + " + 1", "coalesce(" + narrowed + ", 0)", narrowed + " IS NULL",
          narrowed + "::VARCHAR", "TRY_CAST(x AS " + to + ")", "x IS DISTINCT FROM " + large,
          "x IN (1, " + large + ")", "x < " + large, std::string("typeof(x)"),
          std::string("coalesce(x, 0)"), std::string("x / 3"), std::string("hash(x)")}) {
      for (const std::string& items :
           {value + " AS a, x, count(*)", "max(" + value + "), count(" + value + "), max(x)"}) {
        const std::string query = "SELECT " + items + " FROM t GROUP BY ALL";
        SCOPED_TRACE(from + ": " + query);
        Rows("CREATE OR REPLACE TABLE t (x " + from + "); CREATE ROLLUP r AS " + query);
        Rows("INSERT INTO t VALUES (1), (-7), (NULL); CHECKPOINT");
        try {
          Rows("ALTER TABLE t ALTER COLUMN x TYPE " + to);
        } catch (const Error& error) {
          EXPECT_NE(std::string_view(error.what()).find("rollup \"r\""), std::string_view::npos);
          EXPECT_NE(value, narrowed);
          continue;
        }
        ++accepted;
        Rows("INSERT INTO t VALUES (1), (" + large + "); SET use_rollups = false");
        EXPECT_EQ(Rows("FROM r ORDER BY ALL"), Rows(query + " ORDER BY ALL"));
      }
    }
  }
  EXPECT_GE(accepted, 40);
}

TEST_F(RollupDefinitionTest, ParametersArePartOfIt) {
  Rows("CREATE TABLE t (ts TIMESTAMP, x SMALLINT) PARTITION BY day(ts)");
  Rows(R"(CREATE ROLLUP r WITH (retention = ?) AS
          SELECT ts::DATE AS day, max(TRY_CAST(x AS SMALLINT)) AS most, count(*) AS n
          FROM t WHERE x > ? GROUP BY ALL)",
       {"10 years", 5});
  Rows("ALTER TABLE t ALTER COLUMN x TYPE INTEGER");
  Rows("INSERT INTO t VALUES ('2026-01-01', 5), ('2026-01-01', 6), ('2026-01-01', 70000)");
  EXPECT_EQ(Rows("SELECT most, n FROM r"), "6\t2\n");
}

}  // namespace
}  // namespace quern::testing
