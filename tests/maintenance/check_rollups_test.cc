// CHECK DATABASE tells a rollup that differs from its events from one that only rounds differently.
#include "maintenance/check_rollups.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "support/expect_error.h"
#include "support/sql_client.h"

namespace quern::internal {
namespace {

class CheckRollupsTest : public ::testing::Test {
 protected:
  // Makes a table of three days, with one rollup. `change` is added to `x` on the last two.
  Table Make(std::string_view name, std::string_view keys_and_states, std::string_view change) {
    client_.Do(Concat("CREATE TABLE ", name,
                      " (ts TIMESTAMP NOT NULL, n BIGINT, x DOUBLE) PARTITION BY day(ts);",
                      "CREATE ROLLUP ", name, "_daily AS SELECT ts::DATE, ", keys_and_states,
                      " FROM ", name, " GROUP BY ALL"));
    for (const int first : {0, 300}) {
      client_.Do(Concat("INSERT INTO ", name,
                        " SELECT TIMESTAMP '2025-01-01' + i % 3 * INTERVAL '1 day', i,",
                        " sin(i) * 10 + if(i % 3 = 0, 0, ", change, ") FROM range(", first, ", ",
                        first + 300, ") r(i); CHECKPOINT"));
    }
    return *engine_.Latest()->GetTable(name);
  }

  void Check(Table table) {
    Snapshot snapshot;
    snapshot.Put(std::move(table));
    CheckRollups(snapshot, engine_.context());
  }

  Engine engine_{":memory:", {.threads = 2}};
  SqlClient client_{engine_};
};

TEST_F(CheckRollupsTest, ItNamesTheRollupAndTheFirstBucketThatDiffers) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"sum(x)", "1e-6"},
      {"max(x)", "1e-9"},
      {"arg_min(n, x)", "1"},
      {"x > 0", "1"},
      {"count(DISTINCT x::INTEGER)", "i"},
      {"approx_count_distinct(x::INTEGER)", "i"},
      {"theta_sketch(x::INTEGER)", "i"},
      {"kll_sketch(x, 8)", "1"},
      {"stddev(x) FILTER (WHERE x > 0)", "5"},
  };
  for (const auto& [stored, change] : cases) {
    SCOPED_TRACE(stored);
    Table table = Make("a", stored, "0");
    const Table other = Make("b", stored, change);
    Check(table);
    Check(other);
    table.rollups[0].layout = other.rollups[0].layout;
    EXPECT_FAILS(Check(table), kCorrupt, "rollup \"a_daily\" differs");
    EXPECT_FAILS(Check(table), kCorrupt, "2025-01-02");
    client_.Do("DROP TABLE a; DROP TABLE b");
  }
}

TEST_F(CheckRollupsTest, ItNoticesMissingRowsOnlyWhereEventsAreKept) {
  Table table = Make("a", "sum(n)", "0");
  table.rollups[0].layout.segments = std::make_shared<std::vector<LiveSegment>>();
  EXPECT_FAILS(Check(table), kCorrupt, "count(*), first in the bucket of 2025-01-01");
  table.events.complete_from = kEndOfTime;
  Check(table);
}

TEST_F(CheckRollupsTest, RoundingOverflowAndSketchesAreNoDamage) {
  Make("a",
       "sum(x * pow(10, n % 30)), sum(x * 1e307), product(x), corr(x, n), hll_sketch(n, 4), "
       "theta_sketch(n, 5), approx_top_k(n, 3), approx_quantile(x, 0.5), first(x ORDER BY n)",
       "0");
  client_.Do(R"(CREATE TABLE b (n DECIMAL(38,0)); CREATE ROLLUP b_all AS SELECT sum(n) FROM b;
                INSERT INTO b SELECT repeat('9', 38)::DECIMAL(38,0) FROM range(2); CHECKPOINT)");
  EXPECT_NO_THROW(engine_.Check(engine_.context()));
}

}  // namespace
}  // namespace quern::internal
