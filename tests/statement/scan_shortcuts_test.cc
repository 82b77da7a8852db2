// What large scans do to save work, against the same question put so that they cannot.
#include "support/api_test.h"

namespace quern::testing {
namespace {

class ScanShortcutsTest : public ApiTest {
 protected:
  ScanShortcutsTest() {
    Rows(R"(
      CREATE TABLE t (ts TIMESTAMP NOT NULL, id INTEGER, few INTEGER, word VARCHAR, n BIGINT,
                      huge BIGINT, x DOUBLE, path VARCHAR) PARTITION BY month(ts) CLUSTER BY (few);
      INSERT INTO t
      SELECT TIMESTAMP '2025-01-01' + (i // 50) * INTERVAL '1 hour', i, hash(i, 1) % 7,
             nullif('w' || hash(i, 2) % 200, 'w3'),
             CASE WHEN hash(i, 3) % 9 > 0 AND hash(i, 1) % 7 <> 5
                  THEN (hash(i, 4) % 1000)::BIGINT - 500 END,
             CASE WHEN i % 2 = 0 THEN 9223372036854775807 - i ELSE -i END,
             CASE hash(i, 5) % 5000 WHEN 0 THEN 'nan'::DOUBLE WHEN 1 THEN '-inf'::DOUBLE
                  WHEN 2 THEN NULL ELSE (hash(i, 6) % 4000) / 4 END,
             nullif(repeat('ab/', (i % 3)::INTEGER) || hash(i, 7) % 3000, '7')
      FROM range(80000) r(i);
      CHECKPOINT)");
  }
};

TEST_F(ScanShortcutsTest, ArraysAgreeWithHashedGroups) {
  for (const std::string keys : {"few", "word", "few, word", "ts::DATE, few"}) {
    const std::string select = "SELECT " + keys + R"(,
      count(*), count(n), count(word), sum(n), min(n), max(n), avg(huge), min(huge), sum(x), min(x),
      max(x), max(ts), count(*) FILTER (WHERE id % 3 = 0), sum(n) FILTER (WHERE x > 990))";
    const std::string rest = " WHERE id % 10 <> 0 AND few <> 2 GROUP BY ALL ORDER BY ALL";
    // A sort gives flat vectors, which are hashed.
    EXPECT_EQ(Rows(select + " FROM t" + rest),
              Rows(select + " FROM (FROM t ORDER BY id LIMIT 1000000)" + rest))
        << keys;
  }
}

TEST_F(ScanShortcutsTest, TheFirstRowsAreThoseOfAFullSortEvenWhereTheyTie) {
  for (const std::string order : {"ts DESC", "ts", "ts DESC, word", "n DESC NULLS FIRST, id DESC",
                                  "n DESC NULLS LAST", "x DESC", "x, n", "word DESC, n", "few"}) {
    const std::string query = "SELECT id FROM t WHERE few > 0 ORDER BY " + order;
    const std::string all = Rows(query);
    for (const int count : {1, 70}) {
      const std::string first = Rows(query + " LIMIT " + std::to_string(count));
      EXPECT_EQ(std::ranges::count(first, '\n'), count);
      EXPECT_EQ(first, all.substr(0, first.size())) << order;
    }
  }
}

TEST_F(ScanShortcutsTest, LikeDoesNotMatchAcrossTheEntriesOfADictionary) {
  for (const auto& [like, regex] : {std::pair{"%/1%", ".*/1.*"},
                                    {"%9a%", ".*9a.*"},
                                    {"%11", ".*11"},
                                    {"a%/2_5%0", "a.*/2.5.*0"},
                                    {"%7%", ".*7.*"}}) {
    const std::string sums = "SELECT count(*), sum(id) FROM t WHERE ";
    EXPECT_EQ(Rows(sums + "path NOT LIKE '" + like + "'"),
              Rows(sums + "NOT regexp_full_match(path, '" + regex + "')"));
    // The lower case of İ has fewer bytes.
    for (const std::string text : {"upper(path)", "if(id % 900 = 0, 'İ', '') || upper(path)"}) {
      EXPECT_EQ(Rows(sums + text + " ILIKE '" + like + "'"),
                Rows(sums + "regexp_full_match(lower(" + text + "), '" + regex + "')"));
    }
  }
}

}  // namespace
}  // namespace quern::testing
