// Random events, rollups, losses and queries. The oracle is a plain table with the same rows, which
// has no time column and so gives the planner nothing to do.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "quern/quern.hpp"

namespace quern {
namespace {

using Phrases = std::vector<std::string>;

const Phrases kOverflow = {"overflow"};

// What a rollup may store, and what a query may ask.
struct RollupVocabulary {
  Phrases buckets;
  Phrases keys;
  Phrases states;
  Phrases wheres;
  Phrases asked_keys;
  Phrases asked_states;
  Phrases conditions;
  // Whole queries, in which $where, $time and $state stand for random parts.
  Phrases shapes;
};

const RollupVocabulary& Vocabulary() {
  static const RollupVocabulary kVocabulary = {
      .buckets = {"date_trunc('hour', ts)", "date_trunc('hour', ts)", "date_trunc('day', ts)",
                  "CAST(ts AS DATE)", "date_trunc('week', ts)", "date_trunc('month', ts)",
                  "time_bucket(INTERVAL '6 hours', ts)",
                  "date_trunc('day', ts, 'America/New_York')"},
      .keys = {"shop", "shop", "size", "size", "upper(shop)", "qty % 2", "tags"},
      .states = {"avg(qty)", "sum(qty)", "min(qty), max(qty)", "count(DISTINCT qty)", "max(ts)",
                 "sum(qty) FILTER (WHERE qty > 10)", "approx_count_distinct(qty)", "sum(price)",
                 "count(*) FILTER (WHERE qty > 10)", "sum(CASE WHEN qty <= 3 THEN 1 ELSE 0 END)",
                 "count(price)", "max(CASE WHEN qty > 10 THEN price END)", "avg(big)"},
      .wheres = {"size > 1", "shop IN ('n', 's')", "qty IS NOT NULL",
                 "ts >= '2025-03-01 10:30:00'"},
      .asked_keys = {"shop",
                     "size",
                     "upper(shop)",
                     "size // 2",
                     "qty % 2",
                     "month(ts)",
                     "hour(ts)",
                     "date_trunc('day', ts)",
                     "date_trunc('week', ts)",
                     "date_trunc('month', ts)",
                     "CAST(ts AS DATE)",
                     "dayofweek(ts)",
                     "ts < '2025-03-09 12:00:00'",
                     "date_trunc('day', ts, 'America/New_York')",
                     "date_trunc('day', ts, 'Asia/Kolkata')",
                     "CAST(to_local(ts, 'Europe/Paris') AS DATE)",
                     "date_trunc('day', ts + INTERVAL '6 hours')",
                     "floor(epoch(ts) / 86400)",
                     "epoch_ms(ts) - epoch_ms(ts) % 21600000",
                     "floor(epoch(ts) / 604800)",
                     "round(epoch(ts) / 86400)",
                     "hour(ts) // 6",
                     "month(ts - INTERVAL 5 HOUR)",
                     "month(ts + INTERVAL 1 MONTH)",
                     "date_diff('week', ts, TIMESTAMP '2025-03-05 10:00')",
                     "epoch(ts) % 86400 < 43200",
                     "day(to_local(ts, 'America/New_York') + INTERVAL 1 DAY)",
                     "CASE WHEN qty > 10 THEN 'many' END",
                     "qty <= 3",
                     "CAST(ts - dayofweek(ts) * INTERVAL 1 DAY AS DATE)",
                     "CAST(ts + if(size = 1, INTERVAL 6 HOUR, INTERVAL 1 DAY) AS DATE)",
                     "date_sub('month', ts, TIMESTAMP '2025-03-31')"},
      .asked_states = {"count(*)",
                       "count(*)",
                       "sum(qty)",
                       "sum(qty)",
                       "count(qty)",
                       "avg(qty)",
                       "min(qty)",
                       "sum(size)",
                       "avg(size)",
                       "count(shop)",
                       "count(ts)",
                       "max(shop)",
                       "median(size)",
                       "sum(price)",
                       "sum(size * 0.5)",
                       "max(ts)",
                       "count(DISTINCT shop)",
                       "count(DISTINCT qty)",
                       "sum(DISTINCT size)",
                       "approx_count_distinct(qty)",
                       "count(DISTINCT CAST(ts AS DATE))",
                       "sum(qty) FILTER (WHERE shop = 'n')",
                       "sum(qty) FILTER (WHERE qty > 10)",
                       "sum(qty) FILTER (WHERE qty > 10 AND size = 2)",
                       "count(DISTINCT shop) FILTER (WHERE size = 1)",
                       "count(DISTINCT qty) FILTER (WHERE shop <> 'n')",
                       "count(*) FILTER (WHERE ts >= '2025-03-10 07:20:00')",
                       "sum(CASE WHEN shop = 'n' THEN qty ELSE 0 END)",
                       "sum(if(qty > 10, qty, 0))",
                       "sum(if(qty >= 11, 2, size))",
                       "sum((qty > 10)::INTEGER)",
                       "count(CASE WHEN qty < 4 THEN shop END)",
                       "count(*) FILTER (WHERE qty <= 10)",
                       "count(*) FILTER (WHERE qty BETWEEN 4 AND 10)",
                       "count(*) FILTER (WHERE qty > 10 OR size = 1)",
                       "sum(qty) FILTER (WHERE NOT qty > 10)",
                       "sum(coalesce(qty, 0))",
                       "avg(coalesce(price, size))",
                       "sum(2 * qty + 1)",
                       "sum(size * qty - size)",
                       "avg(qty / 4)",
                       "sum(qty / (size - 1))",
                       "sum(qty + price)",
                       "sum(-price * 1.5)",
                       "count(nullif(qty, 0))",
                       "max(3 - qty)",
                       "min(coalesce(qty, 7))",
                       "max(price) FILTER (WHERE qty > 10)",
                       "max(qty) FILTER (WHERE qty > 20)",
                       "max(CASE WHEN size = 1 THEN qty ELSE -1 END)",
                       "bool_and(qty > 10)",
                       "count(DISTINCT CASE WHEN size = 2 THEN qty END)",
                       "count(DISTINCT CASE WHEN qty > 10 THEN shop END)",
                       "median(size) FILTER (WHERE qty > 10)",
                       "CAST(min(ts) AS DATE)",
                       "month(max(ts))",
                       "min(ts) FILTER (WHERE qty > 10) < '2025-02-03'",
                       "sum(big)",
                       "sum(big * size)",
                       "count(big + qty)",
                       "sum(CAST(big AS INTEGER))"},
      .conditions = {"shop = 'n'",
                     "shop IN ('n', 's')",
                     "shop IS NULL",
                     "size > 1",
                     "size = 3",
                     "NOT (size = 2)",
                     "qty IS NOT NULL",
                     "qty > 10",
                     "month(ts) = 3",
                     "year(ts) = 2025",
                     "hour(ts) < 12",
                     "(shop = 'w' OR ts < '2025-03-03')",
                     "qty <= 3",
                     "qty IS NULL",
                     "NOT qty > 10",
                     "(qty > 10) IS NOT TRUE",
                     "shop = 'none'",
                     "qty / 2 > 5",
                     "month(ts) = 4",
                     "CAST(ts AS VARCHAR) LIKE '2025-04-2%'",
                     "epoch(ts) >= 1740787200",
                     "date_diff('day', ts, TIMESTAMP '2025-04-01') < 20"},
      .shapes =
          {
              "SELECT kind, $state FROM sales JOIN shops USING (shop) $where GROUP BY 1",
              "SELECT sum(qty * rate), avg(rate * coalesce(price, 1)), $state FROM sales LEFT JOIN "
              "shops USING (shop) $where",
              "SELECT kind, sum(coalesce(qty, 2) * rate), count(*) FILTER (WHERE qty IS NULL OR "
              "rate > 1) FROM shops LEFT JOIN (FROM sales $where) USING (shop) GROUP BY 1",
              "SELECT kind, $state FROM sales JOIN shops USING (shop) $where AND ts >= opened "
              "GROUP BY 1",
              "SELECT kind, count(ts), sum(qty) FROM shops LEFT JOIN (FROM sales $where) ON ts < "
              "opened GROUP BY 1",
              "SELECT ts >= opened, count(*) FROM shops FULL JOIN (FROM sales $where) USING (shop) "
              "GROUP BY 1",
              "SELECT $state FROM sales $where AND ts >= (SELECT $time)",
              "SELECT $state FROM sales, (VALUES ($time), ($time)) v(t) WHERE ts >= t AND ts - t < "
              "INTERVAL 9 DAY GROUP BY t",
              "SELECT kind FROM shops WHERE NOT EXISTS (FROM sales $where AND ts < opened)",
              "SELECT EXISTS (FROM sales $where)",
              "SELECT size, ts FROM sales $where QUALIFY row_number() OVER (PARTITION BY size "
              "ORDER BY ts DESC) < 3",
              "SELECT shop, count(*) OVER (PARTITION BY size ORDER BY month(ts)) FROM sales $where",
              "SELECT kind FROM shops WHERE rate * 4 IN (SELECT qty FROM sales $where)",
              "SELECT DISTINCT qty FROM sales $where AND qty > 4",
              "SELECT CAST(ts + CAST(rate * 12 AS INTEGER) * INTERVAL 1 HOUR AS DATE), $state FROM "
              "sales JOIN shops USING (shop) $where GROUP BY 1",
              "SELECT size, $state FROM (FROM sales $where UNION ALL FROM sales $where) GROUP BY 1",
              "SELECT shop FROM sales $where EXCEPT SELECT shop FROM sales $where",
              "SELECT size FROM sales $where INTERSECT ALL SELECT size FROM sales $where",
              "SELECT count(*), sum(a.qty), avg(b.price), max(b.qty) FROM (FROM sales $where) a "
              "LEFT JOIN (FROM sales $where) b USING (size)",
              "SELECT tag, $state FROM sales, unnest(tags) u(tag) $where AND tag IS DISTINCT FROM "
              "2 GROUP BY 1",
              "SELECT $state, $state, $state FROM sales $where",
              "SELECT ts FROM sales $where ORDER BY ts DESC LIMIT 4",
              "SELECT count(*) FROM (FROM sales $where LIMIT 9)",
              "SELECT date_trunc('week', ts) AS week, $state FROM sales $where GROUP BY 1 ORDER BY "
              "1 DESC LIMIT 2",
              "SELECT month(seen), count(*) FROM (SELECT min(ts) AS seen FROM sales $where GROUP "
              "BY shop, size) GROUP BY 1",
          },
  };
  return kVocabulary;
}

std::string Replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class RollupTrial {
 public:
  explicit RollupTrial(uint64_t seed) : random_(seed), has_dates_(seed % 5 == 4) {
    const std::string columns = std::string(" (ts ") + (has_dates_ ? "DATE" : "TIMESTAMP") +
                                " NOT NULL, shop VARCHAR, size INTEGER, qty BIGINT, "
                                "price DECIMAL(9,2), tags INTEGER[], big BIGINT)";
    has_all_events_ = !OneIn(5);
    Run("CREATE TABLE oracle" + columns);
    Run("CREATE TABLE shops AS FROM (VALUES ('n', 'a', 0.5, TIMESTAMP " + Day() +
        "'), ('n', 'b', 2, NULL), ('s', 'a', NULL, TIMESTAMP " + Time() +
        "), ('e', 'c', 3, TIMESTAMP " + Day() + "')) v(shop, kind, rate, opened)");
    Run("CREATE TABLE sales" + columns + " PARTITION BY " + Pick({"day", "week", "month"}) +
        "(ts)" + Pick({"", " CLUSTER BY (shop)"}) +
        (has_all_events_ ? "" : " WITH (keep_events = false)"));
    for (int i = 0; i < 2; ++i) AddRollup();
  }

  void Change() {
    const int kind = Below(10);
    if (kind > 7) return Update();
    if (kind < 3) return Insert();
    if (kind == 3) return AddRollup();
    if (kind == 4) return Delete();
    if (kind == 5) return Run(Pick({"CHECKPOINT", "COMPACT sales", "PURGE"}));
    has_all_events_ = false;
    if (OneIn(4)) {
      Run("ALTER TABLE sales SET (keep_events = false); ALTER TABLE sales SET (keep_events = "
          "true)");
      return;
    }
    Run("ALTER TABLE sales DROP EVENTS BEFORE " + Time());
  }

  void Insert() {
    std::string rows;
    for (int i = 0; i < 60; ++i) {
      rows += std::string(i == 0 ? "(" : ", (") + (has_dates_ ? Day() + "'" : Time()) + ", " +
              Pick({"'n'", "'N'", "'s'", "'w'", "NULL"}) + ", " + Pick({"1", "2", "3", "NULL"}) +
              ", " + (OneIn(6) ? "NULL" : std::to_string(Below(30) - 5)) + ", " +
              (OneIn(6) ? "NULL" : std::to_string(Below(100)) + ".25") + ", " +
              Pick({"[1]", "[1, 2, NULL]", "[3, 3]", "[]", "NULL"}) + ", " +
              (OneIn(90) ? Pick({"4000000000000000000", "-4000000000000000000"})
                         : Pick({"7", "-2", "NULL"})) +
              ")";
    }
    if (OneIn(3))
      rows += ", ('2099-01-0" + std::to_string(1 + Below(3)) + "', 'n', 3, 11, 0.25, [], 1)";
    Run("INSERT INTO oracle VALUES " + rows + "; INSERT INTO sales VALUES " + rows);
    if (OneIn(2)) Run("CHECKPOINT");
  }

  // Changes the few events of one day that have some quantity.
  void Correct() {
    const std::string day = Day() + "'";
    Apply(Pick({"DELETE FROM sales", "UPDATE sales SET qty = qty + 7, shop = 'w'",
                "UPDATE sales SET ts = " + day}) +
          " WHERE qty % 5 = " + std::to_string(Below(5)) +
          " AND CAST(ts AS DATE) IN ('2025-04-01', " + Day() + "')");
  }

  // Asks the same questions before and after the tail is sealed.
  void Ask(int count) {
    std::vector<std::pair<std::string, bool>> asked;
    for (int i = 0; i < count; ++i) {
      const std::string sql = MakeQuery();
      asked.emplace_back(sql, Check(sql));
    }
    CheckRollupByName();
    EXPECT_EQ(Answer("SELECT * FROM sales WHERE ts < '2025-01-15' OR year(ts) = 2050"), Phrases())
        << script_;
    if (OneIn(2)) return;
    Run("CHECKPOINT");
    for (const auto& [sql, was_answered] : asked) {
      EXPECT_EQ(Check(sql), was_answered) << sql << script_;
    }
  }

  // Asks the trial's dashboard again, with other values. Those queries come to have cached plans,
  // which must answer and refuse as new ones do.
  void RefreshDashboard() {
    constexpr size_t kCharts = 6;
    while (dashboard_.size() < kCharts) dashboard_.push_back(MakeChart());
    for (const std::string& chart : dashboard_) {
      for (int i = 0; i < 2; ++i) {
        const std::string sql = WithRandomParts(chart);
        EXPECT_EQ(Answer(sql), Answer(Uncached(sql))) << sql << script_;
      }
      Check(WithRandomParts(chart));
    }
  }

  int answered_without_events() const { return answered_without_events_; }
  int refused() const { return refused_; }

 private:
  struct Definition {
    std::string name;
    std::string select;
  };

  int Below(int limit) { return static_cast<int>(random_() % limit); }
  bool OneIn(int count) { return Below(count) == 0; }
  std::string Pick(const Phrases& phrases) { return phrases[random_() % phrases.size()]; }

  // From February to April 2025, when clocks change. The closing quote is left to the caller.
  std::string Day() {
    return "'2025-0" + std::to_string(2 + Below(3)) + "-" +
           std::to_string(OneIn(3) ? 1 : 1 + Below(28));
  }
  std::string Time() {
    const std::string hour = " " + std::to_string(10 + Below(14));
    return Day() + Pick({"", hour + ":00:00", hour + ":20:00", " 04:30:00"}) + "'";
  }

  std::string TimeCondition() {
    const std::string time = "TIMESTAMP " + Time();
    const std::string subject =
        Pick({"ts", "ts", "ts", "date_trunc('day', ts)", "date_trunc('month', ts)",
              "CAST(ts AS DATE)", "ts + INTERVAL '1 hour'"});
    return Pick({subject + " >= " + time, subject + " >= " + time, subject + " < " + time,
                 subject + Pick({" > ", " <= ", " = ", " <> "}) + time,
                 "NOT (" + subject + " BETWEEN " + time + " AND TIMESTAMP " + Time() + ")",
                 "CAST(ts AS DATE) IN (" + Day() + "', " + Day() + "')"});
  }

  std::string Where() {
    std::string where = " WHERE true";
    for (int i = Below(3); i > 0; --i) where += " AND " + TimeCondition();
    if (OneIn(2)) where += " AND " + Pick(Vocabulary().conditions);
    return where;
  }

  // Fills in $where, $state, $time, and the values $day, $number and $text.
  std::string WithRandomParts(std::string sql) {
    const std::vector<std::pair<std::string_view, std::function<std::string()>>> parts = {
        {"$where", [&] { return Where(); }},
        {"$state", [&] { return Pick(Vocabulary().asked_states); }},
        {"$time", [&] { return "TIMESTAMP " + Time(); }},
        {"$day", [&] { return Day() + "'"; }},
        {"$number",
         [&] {
           return Pick({"0", "1", "2", "3", "10", "1.5"});
         }},
        {"$text", [&] {
           return Pick({"'n'", "'N'", "'s'", "'none'"});
         }}};
    for (const auto& [name, make] : parts) {
      for (size_t at = 0; (at = sql.find(name, at)) != std::string::npos;) {
        sql.replace(at, name.size(), make());
      }
    }
    return sql;
  }

  std::string MakeQuery() {
    if (OneIn(3)) return WithRandomParts(Pick(Vocabulary().shapes));
    std::string select;
    for (int i = Below(3); i > 0; --i) select += Pick(Vocabulary().asked_keys) + ", ";
    if (OneIn(2)) select += Pick(Vocabulary().asked_states) + ", ";
    select += Pick(Vocabulary().asked_states);
    return "SELECT " + select + " FROM sales" + Where() + " GROUP BY ALL";
  }

  // A query in which only values are left open. It often asks for what a rollup may store.
  std::string MakeChart() {
    const RollupVocabulary& words = Vocabulary();
    const std::string key = Pick(OneIn(2)   ? words.asked_keys
                                 : OneIn(2) ? words.keys
                                            : words.buckets);
    const std::string state = Pick(OneIn(2) ? words.asked_states : words.states);
    return "SELECT " + key + ", " + state + " FROM sales WHERE " +
           Pick({"true", "ts >= $day", "ts >= $time AND ts < $day", "ts BETWEEN $day AND $time",
                 "CAST(ts AS DATE) = $day"}) +
           Pick({"", "", " AND shop = $text", " AND size > $number", " AND qty > $number",
                 " AND shop IN ($text, $text)", " AND (upper(shop) = $text OR ts < $time)"}) +
           " GROUP BY ALL";
  }

  // The comment gives the query a shape that no cache has.
  std::string Uncached(const std::string& sql) {
    return Replaced(sql, " FROM ", " /* " + std::to_string(++uncached_) + " */ FROM ");
  }

  void AddRollup() {
    const RollupVocabulary& words = Vocabulary();
    const std::string bucket = Pick(words.buckets);
    // Days in a zone are no buckets of dates.
    const bool by_date = has_dates_ && (OneIn(2) || bucket.find("York") != std::string::npos);
    std::string select = "SELECT " + (by_date ? "ts" : bucket) + " AS t";
    for (const std::string& phrase : Some(words.keys, 2)) select += ", " + phrase;
    for (const std::string& phrase : Some(words.states, 2)) select += ", " + phrase;
    select += ", count(*) FROM sales";
    if (!has_dates_ && OneIn(4)) select += " WHERE " + Pick(words.wheres);
    select += " GROUP BY ALL";
    const std::string name = "rollup" + std::to_string(rollups_.size());
    Run("CREATE ROLLUP " + name + " AS " + select);
    rollups_.push_back({name, select});
  }

  Phrases Some(const Phrases& phrases, int one_in) {
    Phrases some;
    for (const std::string& phrase : phrases) {
      if (OneIn(one_in) && std::ranges::count(some, phrase) == 0) some.push_back(phrase);
    }
    return some;
  }

  void Delete() { Apply("DELETE FROM sales" + Where() + " AND " + Pick(Vocabulary().conditions)); }

  void Update() {
    Apply("UPDATE sales SET " +
          Pick({"shop = NULL", "shop = lower(shop)", "size = 4 - size", "shop = 'w', size = 1",
                "tags = [size]", "qty = qty + 1", "price = NULL"}) +
          Where() + " AND " + Pick({"shop = 'N'", "size > 1", Pick(Vocabulary().conditions)}));
  }

  // A change that is refused must leave the table as it was.
  void Apply(const std::string& sql) {
    script_ += "\n" + sql + ";";
    const bool is_done = Answer(sql).has_value();
    EXPECT_TRUE(is_done || !has_all_events_) << script_;
    if (is_done) Run(Replaced(sql, "sales", "oracle"));
  }

  void Run(const std::string& sql) {
    script_ += "\n" + sql + ";";
    EXPECT_TRUE(Answer(sql).has_value()) << script_;
  }

  // The rows in order, or nothing if the statement is refused.
  std::optional<Phrases> Answer(const std::string& sql) {
    try {
      const Result result = connection_.Query(sql);
      Phrases rows(result.row_count());
      for (size_t row = 0; row < rows.size(); ++row) {
        for (size_t column = 0; column < result.column_count(); ++column) {
          rows[row].append(result.Text(row, column)).append("|");
        }
      }
      std::ranges::sort(rows);
      return rows;
    } catch (const Error& error) {
      if (std::string_view(error.what()).starts_with("overflow")) return kOverflow;
      EXPECT_EQ(error.code(), ErrorCode::kNotAnswerable) << error.what() << "\n" << sql << script_;
      EXPECT_NE(std::string(error.what()).find("rollup"), std::string::npos) << error.what();
      return std::nullopt;
    }
  }

  // Returns whether the query is answered.
  bool Check(const std::string& sql) {
    const auto expected = Answer(Uncached(Replaced(sql, "sales", "oracle")));
    const auto answer = Answer(sql);
    EXPECT_TRUE(answer.has_value() || !has_all_events_) << sql << script_;
    if (!answer) return ++refused_, false;
    // Sums of events that are gone need not show an overflow in one of them.
    if (expected == kOverflow && !has_all_events_) return true;
    EXPECT_EQ(answer, expected) << sql << script_;

    connection_.Query("SET rollups_only = true");
    if (const auto from_rollups = expected != kOverflow ? Answer(sql) : std::nullopt) {
      EXPECT_EQ(from_rollups, expected) << "with rollups_only: " << sql << script_;
      answered_without_events_ += !expected->empty();
    }
    connection_.Query("SET rollups_only = false");
    return true;
  }

  void CheckRollupByName() {
    const auto& [name, select] = rollups_[random_() % rollups_.size()];
    const Result bound =
        connection_.Query("SELECT complete_from FROM quern_rollups() WHERE name = ?", {name});
    const std::string asked = " WHERE t < TIMESTAMP " + Time();
    // Before the time from which it is complete, it has whole buckets or none.
    const std::string from = bound.IsNull(0, 0) ? "2000-01-01" : std::string(bound.Text(0, 0));
    const std::string covered =
        " AND (t >= TIMESTAMP '" + from + "' OR t IN (SELECT t FROM " + name + "))";
    EXPECT_EQ(
        Answer("SELECT * FROM " + name + asked),
        Answer("SELECT * FROM (" + Replaced(select, "sales", "oracle") + ")" + asked + covered))
        << name << asked << script_;
  }

  std::mt19937_64 random_;
  const bool has_dates_;
  bool has_all_events_;
  Database database_{":memory:", {"threads=1"}};
  Connection connection_ = database_.Connect();
  std::vector<Definition> rollups_;
  Phrases dashboard_;
  int uncached_ = 0;
  std::string script_;
  int answered_without_events_ = 0;
  int refused_ = 0;
};

// --gtest_random_seed=N tries other histories.
TEST(RollupProperty, AnswersAreThoseOfTheEventsOrRefusals) {
  constexpr int kTrials = 6;
  const uint64_t first_seed = uint64_t{kTrials} * GTEST_FLAG_GET(random_seed);
  int answered_without_events = 0;
  int refused = 0;
  for (uint64_t seed = first_seed; seed < first_seed + kTrials; ++seed) {
    SCOPED_TRACE(seed);
    RollupTrial trial(seed);
    trial.Insert();
    for (int round = 0; round < 4; ++round) {
      trial.Change();
      trial.Change();
      trial.Correct();
      trial.Ask(12);
      trial.RefreshDashboard();
      if (HasFailure()) return;
    }
    answered_without_events += trial.answered_without_events();
    refused += trial.refused();
  }
  EXPECT_GT(answered_without_events, 2 * kTrials);
  EXPECT_GT(refused, 2 * kTrials);
}

}  // namespace
}  // namespace quern
