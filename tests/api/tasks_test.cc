#include "quern/tasks.hpp"

#include "support/api_test.h"
#include "support/scratch_folder.h"

namespace quern::testing {
namespace {

// A writer, and a worker that has opened the same folder for itself.
class TasksTest : public ::testing::Test {
 protected:
  TasksTest() {
    connection_.Query(R"(
      CREATE TABLE sales (ts TIMESTAMP NOT NULL, shop INTEGER, buyer BIGINT, price BIGINT,
                          tags VARCHAR[]) PARTITION BY day(ts);
      CREATE ROLLUP daily AS SELECT date_trunc('day', ts) AS day, shop, sum(price) AS price,
                                    approx_count_distinct(buyer) AS buyers FROM sales GROUP BY ALL;
      CREATE TABLE shops AS SELECT i AS shop, 'city' || i % 4 AS city, i * 10 AS rent
                            FROM range(2, 14) t(i);
      CREATE VIEW dear AS SELECT * FROM sales WHERE price > 1000)");
    for (int first = 0; first < 10'000; first += 2'000) {
      connection_.Query(R"(
        INSERT INTO sales SELECT TIMESTAMP '2026-01-01' + to_minutes(i), nullif(i % 11, 10), i % 97,
                                 nullif(i % 1013, 5), ['t' || i % 3, 'u'] FROM range(?, ?) t(i))",
                        {first, first + 2'000});
      connection_.Query("CHECKPOINT");
    }
    connection_.Query(R"(
      DELETE FROM sales WHERE buyer = 13 AND ts < '2026-01-03';
      INSERT INTO sales VALUES ('2026-01-02', 3, 1000, 5000, NULL))");
  }

  std::vector<std::string> RunAll(const SplitQuery& split) {
    std::vector<std::string> partials;
    for (size_t i = split.task_count(); i-- > 0;)
      partials.push_back(RunTask(worker_, split.Task(i)));
    return partials;
  }

  static Result Merge(SplitQuery& split, const std::vector<std::string>& partials) {
    return split.Merge(std::vector<std::string_view>(partials.begin(), partials.end()));
  }

  std::string Spread(std::string_view sql, ListOf<Value> parameters = {}, size_t tasks = 3) {
    SplitQuery split(connection_, sql, parameters, tasks);
    return Merge(split, RunAll(split)).ToString();
  }

  void ExpectSameAnswer(std::string_view sql) {
    const std::string expected = connection_.Query(sql).ToString();
    for (const size_t tasks : {1, 3, 100}) EXPECT_EQ(Spread(sql, {}, tasks), expected) << sql;
  }

  // The tasks must do the work, and not just send the table.
  void ExpectSameAnswerFromFewBytes(std::string_view sql) {
    ExpectSameAnswer(sql);
    const SplitQuery split(connection_, sql, {}, 3);
    EXPECT_GT(split.task_count(), 1) << sql;
    for (const std::string& partial : RunAll(split)) EXPECT_LT(partial.size(), 6000) << sql;
  }

  const ScratchFolder folder_;
  Database database_{"sales", {"threads=2", "sync=off"}};
  Connection connection_ = database_.Connect();
  Database reader_{"sales", {"threads=1", "read_only=true"}};
  Connection worker_ = reader_.Connect();
};

TEST_F(TasksTest, GroupsJoinsAndLimitsRunInTheTasks) {
  for (const char* settings : {"SET use_rollups = false", "SET use_rollups = true"}) {
    connection_.Query(settings);
    for (const char* sql : {
             "SELECT count(*), sum(price), avg(price), min(ts), arg_max(buyer, price) FROM sales",
             "SELECT count(*), sum(price), count(DISTINCT shop) FROM sales WHERE buyer < 0",
             "SELECT approx_count_distinct(buyer) FROM sales WHERE ts >= '2026-01-02 03:00'",
             "SELECT count(DISTINCT buyer), sum(price), count(DISTINCT buyer % 5) FROM sales",
             "SELECT DISTINCT shop FROM sales ORDER BY 1",
             "SELECT shop, sum(price), rank() OVER (ORDER BY sum(price)) FROM sales "
             "GROUP BY ROLLUP (shop) ORDER BY 3",
             "SELECT city, sum(price), sum(rent), count(*) FROM sales JOIN shops USING (shop) "
             "GROUP BY 1 ORDER BY 1",
             "SELECT city, count(DISTINCT rent), max(buyer) FROM sales LEFT JOIN shops USING "
             "(shop) "
             "GROUP BY 1 ORDER BY 1",
             "SELECT count(*) FROM sales WHERE buyer NOT IN (SELECT rent FROM shops)",
             "SELECT count(*) FROM sales WHERE price > (SELECT avg(price) FROM sales)",
             "SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM sales) GROUP BY 1 ORDER "
             "BY 1",
             "SELECT ts, buyer FROM sales ORDER BY price % 100 DESC, ts LIMIT 7 OFFSET 3",
             "SELECT ts, price FROM sales LIMIT 5 OFFSET 2",
             "SELECT max(n) FROM (SELECT shop, count(*) AS n FROM sales GROUP BY 1)",
         }) {
      ExpectSameAnswerFromFewBytes(sql);
    }
  }
}

TEST_F(TasksTest, WhatNeedsAllRowsRunsAfterTheMerge) {
  for (const char* sql : {
           "SELECT * FROM dear",
           "SELECT ts, lag(price) OVER (ORDER BY ts, buyer) FROM dear ORDER BY ts, price",
           "SELECT city, count(*), count(ts) FROM sales FULL JOIN shops USING (shop) "
           "GROUP BY 1 ORDER BY 1",
           "SELECT shop, median(price), list(price ORDER BY ts, price)[3] FROM sales "
           "GROUP BY 1 ORDER BY 1",
           "SELECT shop FROM sales EXCEPT SELECT shop FROM shops ORDER BY 1",
           "SELECT price FROM dear UNION ALL SELECT rent FROM shops UNION ALL SELECT 1",
           "SELECT min(n), count(*) FROM (SELECT shop, count(*) AS n FROM sales GROUP BY 1 "
           "HAVING n > 895) JOIN shops USING (shop)",
           "SELECT count(*) FROM (SELECT DISTINCT buyer FROM sales)",
           "SELECT count(*) FROM sales WHERE buyer IN (SELECT buyer FROM dear ORDER BY ts LIMIT 3)",
           "SELECT i, count(ts) FROM range(15) t(i) LEFT JOIN sales ON shop = i GROUP BY 1 ORDER "
           "BY 1",
           "SELECT * FROM daily ORDER BY day, shop",
       }) {
    ExpectSameAnswer(sql);
  }
}

TEST_F(TasksTest, AllTasksSeeTheSameRandomValues) {
  EXPECT_EQ(Spread("WITH draw AS (SELECT random() AS r) "
                   "SELECT count(DISTINCT r + price * 0) FROM sales, draw"),
            "1\n");
  EXPECT_EQ(Spread("SELECT count(DISTINCT r + price * 0) FROM sales, (SELECT random() AS r)"),
            "1\n");
  EXPECT_EQ(Spread("SELECT count(DISTINCT now() + to_days(price * 0)) FROM sales"), "1\n");
}

TEST_F(TasksTest, TasksCarryParametersAndSettings) {
  connection_.Query("SET integer_division = true");
  EXPECT_EQ(Spread("SELECT max(price / ?) FROM sales WHERE shop = ?", {3, 3}), "1666\n");
}

TEST_F(TasksTest, ASplitKeepsItsSnapshot) {
  const std::string sql = "SELECT count(*), sum(buyer) FROM sales";
  const std::string expected = connection_.Query(sql).ToString();
  SplitQuery split(connection_, sql, {}, 4);
  connection_.Query("DROP TABLE sales; CHECKPOINT");
  const std::vector<std::string> partials = RunAll(split);
  EXPECT_EQ(Merge(split, partials).ToString(), expected);
  EXPECT_EQ(Merge(split, partials).ToString(), expected);
  database_.Close();
  EXPECT_FAILS(Merge(split, partials), kInvalid, "closed");
}

TEST_F(TasksTest, WhatCannotBeSplitSaysWhy) {
  EXPECT_FAILS(Spread("DELETE FROM sales"), kUnsupported, "not a query");
  EXPECT_FAILS(Spread("SELECT sum(i) FROM range(9) t(i)"), kUnsupported, "reads no table");
  EXPECT_FAILS(Spread("SELECT * FROM sales, 'a.csv'"), kUnsupported, "a.csv");
  EXPECT_FAILS(Spread("SELECT * FROM quern_tables()"), kUnsupported, "quern_tables()");
  EXPECT_FAILS(Spread("SELECT * FROM information_schema.tables"), kUnsupported, "cannot be split");
  EXPECT_FAILS(Spread("SELECT * FROM sale"), kInvalid, "sales");
  EXPECT_FAILS(Spread("FROM sales; FROM shops"), kInvalid, "one statement");
  EXPECT_FAILS(Spread("FROM sales", {}, 0), kInvalid, "at least 1");
  EXPECT_FAILS(Stage(connection_, "INSERT INTO shops FROM shops"), kUnsupported, "on S3");
}

TEST_F(TasksTest, EachTaskCountsOnce) {
  SplitQuery split(connection_, "SELECT sum(buyer) FROM sales", {}, 2);
  const SplitQuery other(connection_, "SELECT sum(buyer) FROM sales", {}, 2);
  const std::vector<std::string> partials = RunAll(split);
  EXPECT_FAILS(split.Merge({partials[1]}), kInvalid, "task 1 is missing");
  EXPECT_FAILS(split.Merge({partials[0], partials[1], partials[1]}), kInvalid, "twice");
  EXPECT_FAILS(split.Merge({partials[0], RunAll(other)[1]}), kInvalid, "another split");
  EXPECT_FAILS(split.Merge({partials[0], split.Task(0)}), kInvalid, "a task, not");
  EXPECT_FAILS(split.Task(2), kInvalid, "no task 2");
  const std::string task = split.Task(0);
  for (size_t i = 0; i < task.size(); i += 7) {
    std::string damaged = task;
    damaged[i] ^= 1;
    EXPECT_FAILS(RunTask(worker_, damaged), kInvalid, "damaged");
    EXPECT_FAILS(RunTask(worker_, task.substr(0, i)), kInvalid, "damaged");
  }
}

}  // namespace
}  // namespace quern::testing
