// A GoogleTest fixture for code that uses Quern. Each test has a database of its own in memory, one
// thread and a clock that moves only when told, so every run gives the same results.
#include <gtest/gtest.h>

#include <quern/quern.hpp>

namespace {

using std::chrono::days;

class BillingTest : public testing::Test {
 protected:
  BillingTest() {
    connection_.Query(R"(
      CREATE TABLE calls (ts TIMESTAMP NOT NULL DEFAULT now(), tenant VARCHAR, cents BIGINT)
        PARTITION BY day(ts) WITH (retention = '7 days');
      CREATE ROLLUP calls_daily AS
        SELECT ts::DATE AS day, tenant, sum(cents) AS cents FROM calls GROUP BY ALL)");
  }

  void Charge(std::string_view tenant, int cents) {
    connection_.Query("INSERT INTO calls (tenant, cents) VALUES (?, ?)", {tenant, cents});
  }

  // Retention is applied at a checkpoint, so that makes it happen now.
  void Wait(days time) {
    now_ += time;
    connection_.Query("CHECKPOINT");
  }

  // A line for each row: on a mismatch, GoogleTest shows the lines that differ.
  std::string Rows(std::string_view sql) { return connection_.Query(sql).ToString(); }

 private:
  quern::Timestamp now_ = quern::Date(std::chrono::year(2026) / 1 / 1);
  quern::Database database_{":memory:", {"threads=1"}, [this] { return now_; }};
  quern::Connection connection_ = database_.Connect();
};

TEST_F(BillingTest, TotalsOutliveTheCalls) {
  Charge("acme", 5);
  Charge("zenith", 20);
  Wait(days(30));
  Charge("acme", 7);
  EXPECT_EQ(Rows("SELECT tenant, sum(cents) FROM calls GROUP BY ALL ORDER BY ALL"),
            "acme\t12\n"
            "zenith\t20\n");
  EXPECT_THROW(Rows("SELECT max(cents) FROM calls"), quern::Error);
}

}  // namespace
