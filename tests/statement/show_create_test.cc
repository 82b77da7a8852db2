// What SHOW CREATE gives is run in a second database, which must then look and act the same.
#include "support/api_test.h"

namespace quern::testing {
namespace {

class ShowCreate : public ApiTest {
 protected:
  // Makes the object in the copy, and returns its statement.
  std::string Copy(const std::string& object) {
    const std::string show = "SHOW CREATE " + object;
    const std::string sql(connection_.Query(show).Get<std::string_view>(0, 0));
    SCOPED_TRACE(sql);
    copy_.Query(sql);
    EXPECT_EQ(copy_.Query(show).Get<std::string_view>(0, 0), sql);
    return sql;
  }

  void ExpectAlike(const std::string& sql) {
    EXPECT_EQ(copy_.Query(sql).ToString(), Rows(sql)) << sql;
  }

  Database other_{":memory:", {"threads=1"}, [] { return Timestamp(kNewYear + 12h); }};
  Connection copy_ = other_.Connect();
};

TEST_F(ShowCreate, GivesOrdinaryDefinitionsAsTheyWereWritten) {
  for (const auto& [object, sql] : {
           std::pair<std::string, std::string>{
               "TABLE t",
               "CREATE TABLE t (ts TIMESTAMP NOT NULL, a INTEGER DEFAULT 7, j JSON) "
               "PARTITION BY week(ts) CLUSTER BY (a) WITH (retention = '30 days')"},
           {"ROLLUP r",
            "CREATE ROLLUP r CLUSTER BY () WITH (retention = '1 year') AS SELECT ts::DATE AS day, "
            "a, -- by a\n avg(a) FROM t GROUP BY ALL"},
           {"VIEW v", "CREATE VIEW v AS SELECT 'it''s' AS x FROM t"},
       }) {
    connection_.Query(sql);
    EXPECT_EQ(Copy(object), sql);
  }
  EXPECT_FAILS(Rows("SHOW CREATE TABLE r"), kInvalid, "is a rollup");
}

TEST_F(ShowCreate, KeepsOddNamesAndDefaults) {
  connection_.Query(R"sql(
    CREATE TABLE "a""b; DROP" (
      "select" DATE NOT NULL DEFAULT now()::DATE - 1, "constraint" VARCHAR DEFAULT E'x''); --\n\\',
      "ü 1" VARCHAR[] DEFAULT ['a, b', '''', 'NULL', NULL, ' '], "a.b" BLOB DEFAULT X'00275c',
      d DOUBLE DEFAULT -0.0e0, nan REAL DEFAULT 'nan', j JSON DEFAULT '{"q": "''"}',
      i INTERVAL DEFAULT '1 month -2 days 3.5 seconds', u UBIGINT DEFAULT 18446744073709551615,
      m DECIMAL(30,4) DEFAULT -1.5, b BOOLEAN DEFAULT (now() > '2020-01-01'), n INTEGER DEFAULT NULL,
      least BIGINT DEFAULT -9223372036854775808, "null" VARCHAR DEFAULT (year(now())::VARCHAR || '''')
    ) PARTITION BY year("select") CLUSTER BY ("a.b", "constraint");
    CREATE VIEW "from"("x""", y) AS SELECT 1, ';' -- so)sql");
  Copy(R"(TABLE "a""b; DROP")");
  Copy(R"(VIEW "from")");
  ExpectAlike(R"(INSERT INTO "a""b; DROP" DEFAULT VALUES)");
  ExpectAlike(R"(SELECT *, len("ü 1"), "ü 1"[3] IS NULL FROM "a""b; DROP", "from")");
  ExpectAlike(R"(SELECT column_name, data_type, is_nullable FROM information_schema.columns)");
}

TEST_F(ShowCreate, FollowsWhatHasChangedSince) {
  connection_.Query(
      "CREATE TABLE t (ts TIMESTAMP, spare INTEGER, a INTEGER, b INTEGER) PARTITION BY day(ts)");
  connection_.Query(R"(
    CREATE ROLLUP r WITH (retention = ?) AS SELECT ts::DATE AS day, t.a, a IS DISTINCT FROM b AS odd,
    sum(b * ?) AS total, max(? || b) AS text FROM"t"GROUP BY day, 2, odd)",
                    {"1 year", -3, "it's"});
  connection_.Query(R"(
    SET integer_division = true;
    CREATE ROLLUP halves AS (FROM main.t x(t0) SELECT t0::DATE AS day, sum(x.a / 2) AS s GROUP BY 1);
    RESET integer_division;
    ALTER TABLE t DROP COLUMN spare; ALTER TABLE t ALTER COLUMN a TYPE BIGINT;
    CREATE ROLLUP star AS SELECT ts::DATE AS d, * EXCLUDE (ts), avg(a) AS mean, count(DISTINCT b) AS bs,
      first(a ORDER BY ts DESC) AS latest, approx_quantile(b, 0.5) + 1 AS q FROM t GROUP BY ALL;
    ALTER TABLE t RENAME COLUMN a TO c; ALTER TABLE t RENAME COLUMN b TO a;
    ALTER TABLE t ADD COLUMN day INTEGER;
    ALTER TABLE t RENAME TO "order"; ALTER TABLE "order" SET (keep_events = false);
    ALTER ROLLUP r RENAME TO q; ALTER ROLLUP q SET (retention = '2 years');
    ALTER ROLLUP q CLUSTER BY (odd))");
  Copy(R"(TABLE "order")");
  for (const std::string name : {"q", "halves", "star"}) Copy("ROLLUP " + name);
  ExpectAlike(R"(INSERT INTO "order" SELECT '2025-12-01', i, i % 2, 5 FROM range(4) r(i))");
  for (const std::string name : {"q", "halves", "star"}) {
    ExpectAlike("FROM " + name + " ORDER BY ALL");
    ExpectAlike("DESCRIBE " + name);
  }
  ExpectAlike("SELECT name, retention FROM quern_rollups() ORDER BY 1");
}

}  // namespace
}  // namespace quern::testing
